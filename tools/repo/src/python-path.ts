/** Prints the Python that Einkorn uses, where mypy finds the types of PyTorch and NumPy. */

import { findPython } from "@einkorn/backends";

console.log((await findPython()).command);
