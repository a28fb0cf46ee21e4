/** What `import … from "einkorn"` gives. */

export { describeVerification, type Verification, type VerifyOptions, verify } from "@einkorn/bench";
export {
  type Artifact,
  type Build,
  type BuildOptions,
  build,
  type CallArguments,
  type Compiled,
  type CompileOptions,
  cacheFolder,
  clearCache,
  closeProviders,
  compile,
  openBuilt,
  readSafetensors,
  tensorView,
  writeSafetensors,
} from "@einkorn/runtime";
export {
  ArgumentError,
  allocateTensor,
  type Diagnostic,
  type DType,
  EinkornError,
  loadSpec,
  parseSpec,
  RunError,
  type Scalar,
  type Spec,
  SpecError,
  type Tensor,
  type TensorOf,
  tensorFrom,
  tensorScalars,
  tensorValues,
} from "@einkorn/spec";
