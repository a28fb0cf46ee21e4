/** The optional keys, which say how an operator is tested and measured. */

// biome-ignore lint/suspicious/noEmptyInterface: filled in with the keys
export interface Extras {}
