/** Chooses which indices of a kernel with no matrix product become tile axes, from how they move through memory. */

import { assignsOf, type Equation, exprsOf, loadsOf } from "../equations/equation.ts";
import { type Expr, hasHostRange, type Index } from "../expr/node.ts";
import { polynomialOf } from "../expr/polynomial.ts";
import { literalExtent, namedIndices, occurrencesOf } from "../expr/structure.ts";
import { isWindow } from "../expr/windows.ts";

const MOST_AXES = 3;
const SMALL_POOL = 4;

export interface TileAxes {
  /** Those that memory is contiguous along, the stores' first. */
  readonly lanes: readonly Index[];
  /** Those that make a tile big enough where the lanes are few, nearest in memory first. */
  readonly fillers: readonly Index[];
  /** The fillers along which a load inside a reduction is the same, and so is loaded once for several rows. */
  readonly sharing: readonly Index[];
  /** Those that share, where every such load is the same along one of them, as in a matrix product. */
  readonly pairwise: readonly Index[];
  /** The indices that slide a window, and are looped over. */
  readonly windows: readonly Index[];
  /** Whether an access finds its place along its last axis by more than sums and products. */
  readonly irregular: boolean;
  /** The sets of indices that meet in one value. */
  readonly nests: readonly (readonly Index[])[];
}

/** The indices that a subscript steps by itself, not through data, the shortest step first. */
function steppers(subscript: Expr): Index[] {
  const unit = (coefficient: bigint, atoms: readonly Expr[]): number =>
    atoms.length === 1 ? Math.abs(Number(coefficient)) : Infinity;
  const terms = polynomialOf(subscript).toSorted(
    (a, b) => Math.sign(unit(a.coefficient, a.atoms) - unit(b.coefficient, b.atoms)) || 0,
  );
  return terms.flatMap(({ atoms }) =>
    atoms.filter((atom) => !atom.readsData).flatMap((atom) => namedIndices(atom).toReversed()),
  );
}

/** The accesses that touch the most memory: no other one runs over more indices. */
function widestAccesses(equations: readonly Equation[], minor: (index: Index) => boolean): (readonly Expr[])[] {
  // An access that data scatters along its last axis has no direction to follow.
  const scattered = (last?: Expr): boolean =>
    last !== undefined &&
    polynomialOf(last).some(({ atoms }) =>
      atoms.some((atom) => atom.readsData && atom.free.length === last.free.length && last.free.length > 0),
    );
  const accesses = [
    ...assignsOf(equations).map((each) => each.indices),
    ...loadsOf(equations).map((each) => each.args),
  ].filter((subscripts) => !scattered(subscripts.at(-1)));
  const spans = accesses.map(
    (subscripts) => new Set(subscripts.flatMap((subscript) => subscript.free).filter((index) => !minor(index))),
  );
  const distinct = [
    ...new Map(
      spans.map((span) => [
        [...span]
          .map((index) => index.id)
          .sort()
          .join(),
        span,
      ]),
    ).values(),
  ];
  return accesses.filter(
    (_, at) =>
      !distinct.some((other) => other.size > spans[at].size && [...spans[at]].every((index) => other.has(index))),
  );
}

export function chooseTileAxes(
  equations: readonly Equation[],
  domain: readonly Index[],
  options: {
    forced: readonly Index[];
    never: (index: Index) => boolean;
    /** An index with few values, which does not make an access wide. */
    minor: (index: Index) => boolean;
    /** An index whose extent is short enough to be compiled in. */
    short: (index: Index) => boolean;
    /** Whether a small pool, as `r` in `x[2 * i + r]`, is looped over to leave the tile to the domain. */
    pools?: boolean;
    raggedRows: boolean;
  },
): TileAxes {
  const occurrences = occurrencesOf(equations.flatMap(exprsOf));
  const nests = [domain, ...occurrences.map(({ node }) => [...node.free, node.index])];
  const accesses = widestAccesses(equations, options.minor);
  // An index that slides a window along an index of the domain is better looped over.
  const besideDomain = (index: Index): Expr[] =>
    domain.includes(index)
      ? []
      : accesses.flat().filter((at) => at.free.includes(index) && domain.some((each) => at.free.includes(each)));
  const slides = (index: Index): boolean => besideDomain(index).some((at) => isWindow(index, at));
  const pools = (index: Index): boolean =>
    options.pools === true && hasHostRange(index) && besideDomain(index).some((at) => !at.readsData);
  const isSmallPool = (index: Index): boolean => pools(index) && (literalExtent(index) ?? Infinity) <= SMALL_POOL;
  const allowed = (index: Index): boolean => !options.never(index) && !slides(index) && !isSmallPool(index);

  const tiled = [...options.forced];
  const fitsNests = (index: Index): boolean =>
    nests.every((nest) => !nest.includes(index) || nest.filter((each) => tiled.includes(each)).length < MOST_AXES);
  const lanes: Index[] = [];
  for (const subscripts of accesses) {
    const moving = subscripts.findLast((subscript) => subscript.free.length > 0);
    const index = moving && steppers(moving).find(allowed);
    if (!index || lanes.includes(index) || (!tiled.includes(index) && !fitsNests(index))) continue;
    lanes.push(index);
    if (!tiled.includes(index)) tiled.push(index);
  }

  const isLooped = (index: Index): boolean => pools(index) && lanes.some(pools);
  const owns = (index: Index): Index[] => nests.flat().filter((other) => other !== index && other.free.includes(index));
  for (const subscripts of [...accesses, domain]) {
    const indices = [
      ...new Set(
        subscripts.toReversed().flatMap((subscript) => [...steppers(subscript), ...subscript.free.toReversed()]),
      ),
    ];
    for (const index of indices.filter((each) => allowed(each) && !tiled.includes(each) && !isLooped(each))) {
      const own = indices.filter((each) => tiled.includes(each));
      if (own.length >= 2 && (own.length >= MOST_AXES || !own.some((each) => options.short(each) || pools(each))))
        break;
      const bounds = owns(index);
      if (bounds.length > 0 && !(options.raggedRows && bounds.every((each) => lanes.includes(each)))) continue;
      if (fitsNests(index)) tiled.push(index);
    }
  }
  const fillers = tiled.filter((index) => !lanes.includes(index));
  const streamed = loadsOf(equations).filter((each) =>
    lanes.some((index) => !domain.includes(index) && each.free.includes(index)),
  );
  const sharing = fillers.filter(
    (index) => domain.includes(index) && streamed.some((each) => !each.free.includes(index)),
  );
  const lacks = (index: Index) => streamed.filter((each) => !each.free.includes(index));
  const halves = tiled.filter((index) => lacks(index).length > 0);
  const pairwise = streamed.every((each) => halves.some((index) => lacks(index).includes(each))) ? halves : [];
  const irregular = accesses
    .flatMap((subscripts) => subscripts.slice(-1).flatMap(polynomialOf))
    .some(({ atoms }) => atoms.some((atom) => atom.kind === "apply" && lanes.some((lane) => atom.free.includes(lane))));
  return { lanes, fillers, sharing, pairwise, irregular, windows: [...new Set(nests.flat())].filter(slides), nests };
}
