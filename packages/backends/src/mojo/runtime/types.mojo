"""Short names for element types, vectors and pointers."""

from .target import LANES

comptime BOOL = DType.bool
comptime I8 = DType.int8
comptime I16 = DType.int16
comptime I32 = DType.int32
comptime I64 = DType.int
comptime U8 = DType.uint8
comptime U16 = DType.uint16
comptime U32 = DType.uint32
comptime U64 = DType.uint64
comptime F8E4M3 = DType.float8_e4m3fn
comptime F8E5M2 = DType.float8_e5m2
comptime F16 = DType.float16
comptime BF16 = DType.bfloat16
comptime F32 = DType.float32
comptime F64 = DType.float64

comptime VBOOL = SIMD[BOOL, LANES]
comptime VI32 = SIMD[I32, LANES]
comptime VI64 = SIMD[I64, LANES]
comptime VF32 = SIMD[F32, LANES]
comptime VF64 = SIMD[F64, LANES]

comptime At[dtype: DType] = Pointer[Scalar[dtype], MutUntrackedOrigin]
# A table of pointers to rows.
comptime Rows[dtype: DType] = Pointer[At[dtype], MutUntrackedOrigin]
