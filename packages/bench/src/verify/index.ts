export { type Comparison, compareTensors } from "./compare.ts";
export { describeVerification } from "./describe.ts";
export type { Runner } from "./judge.ts";
export { TORCH_SLACK, type Tolerance, toleranceFor } from "./tolerance.ts";
export type { Effort } from "./trials.ts";
export { type Failure, type Verification, type VerifyOptions, verify } from "./verify.ts";
