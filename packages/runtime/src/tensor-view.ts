import { type ArrayOf, checkView, type DType, rowMajorStrides, type Tensor, type TensorOf } from "@einkorn/spec";

/** A tensor on an array of the caller's, with no copy. It is row-major from element 0, unless `layout` says otherwise. */
export function tensorView<Type extends DType>(
  dtype: Type,
  shape: readonly number[],
  data: ArrayOf<NoInfer<Type>>,
  layout: Partial<Pick<Tensor, "strides" | "offset">> = {},
): TensorOf<Type> {
  const tensor = { dtype, shape, strides: layout.strides ?? rowMajorStrides(shape), offset: layout.offset ?? 0, data };
  checkView("tensorView", tensor);
  return tensor;
}
