/** In units of the last place, as docs/c.md states them. */
export const BOUNDS = {
  exp: 2.5,
  exp2: 2.5,
  expm1: 2.5,
  log: 1,
  log2: 2,
  log1p: 2,
  sin: 2,
  cos: 2,
  tanh: 3,
  sigmoid: 4,
  erf: 4,
  pow: 3,
  sqrt: 0.5,
};
