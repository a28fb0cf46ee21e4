/** A checked spec file, before its type variables are bound. */

import type { DType } from "./dtype.ts";
import type { Extras } from "./extras.ts";
import type { Operator, Place, TensorDeclaration, TypeBinding } from "./operator.ts";

export interface DeclaredTensor {
  readonly name: string;
  readonly role: TensorDeclaration["role"];
  /** A type, or the name of a type variable. */
  readonly type: string;
  /** Each size as written. A starred axis has no star here. */
  readonly shapeText: readonly string[];
  /** The size name of the first axis, where that is starred. */
  readonly star?: string;
  /** Whether a caller may pass a list of tensors, which join along the first axis. */
  readonly list?: true;
  readonly optional: boolean;
  /** The whole entry as written, such as `T[N] = 0`. */
  readonly text: string;
  readonly place: Place;
}

export interface DeclaredParam {
  readonly name: string;
  /** A type, or the name of a type variable. */
  readonly type: string;
  readonly optional: boolean;
  readonly text: string;
  readonly place: Place;
}

export interface Spec extends Extras {
  readonly name: string;
  readonly summary: string;
  readonly file: string;
  /** The text of the file, without a byte order mark and with `\n` for line ends. */
  readonly source: string;
  readonly typeVariables: Readonly<Record<string, readonly DType[]>>;
  /** In the order of the file. */
  readonly tensors: readonly DeclaredTensor[];
  readonly params: readonly DeclaredParam[];
  /** Whether a caller may declare its result in any shape that has as many elements. */
  readonly isView?: boolean;
  /** The specs that this one calls directly. */
  readonly callees: readonly Spec[];
  /** Every combination of types. The first gives each variable its first type. */
  bindings(): TypeBinding[];
  /** The operator for one combination, made once. A variable that is left out takes its first type. */
  bind(types?: TypeBinding): Operator;
}
