import { testPackage } from "./checks.ts";

testPackage("cpu", []);
