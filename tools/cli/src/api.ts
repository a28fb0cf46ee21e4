/** What `import … from "einkorn"` gives. */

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
  readSafetensors,
  writeSafetensors,
} from "@einkorn/runtime";
export {
  ArgumentError,
  allocateTensor,
  type DType,
  EinkornError,
  loadSpec,
  parseSpec,
  RunError,
  type Spec,
  SpecError,
  type Tensor,
  tensorFrom,
  tensorScalars,
  tensorValues,
} from "@einkorn/spec";
