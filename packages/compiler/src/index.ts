export * from "./plan/plan.ts";
export * from "./target/named.ts";
export * from "./target/target.ts";
export * from "./tile/access-pattern.ts";
export * from "./tile/program.ts";
export * from "./tile/value.ts";
