/** The counter-based generator behind `uniform`. */

import { bitand, type Int, shr } from "./integers.ts";

type Words = [number, number, number, number];

/** The high half of the 64-bit product of two 32-bit words. */
function productHigh(a: number, b: number): number {
  return Math.floor((a * (b >>> 16) + Math.floor((a * (b & 0xffff)) / 0x10000)) / 0x10000);
}

export function philox4x32(counter: Words, key: [number, number]): Words {
  let [c0, c1, c2, c3] = counter;
  let [k0, k1] = key;
  for (let round = 0; round < 10; round++) {
    const next0 = (productHigh(0xcd9e8d57, c2) ^ c1 ^ k0) >>> 0;
    const next2 = (productHigh(0xd2511f53, c0) ^ c3 ^ k1) >>> 0;
    c1 = Math.imul(0xcd9e8d57, c2) >>> 0;
    c3 = Math.imul(0xd2511f53, c0) >>> 0;
    c0 = next0;
    c2 = next2;
    k0 = (k0 + 0x9e3779b9) >>> 0;
    k1 = (k1 + 0xbb67ae85) >>> 0;
  }
  return [c0, c1, c2, c3];
}

function halves(value: Int): [number, number] {
  const lowWord = (part: Int): number => (typeof part === "number" ? part >>> 0 : Number(BigInt.asUintN(32, part)));
  return [lowWord(value), lowWord(shr(value, 32))];
}

export function uniform(seed: Int, position: Int): number {
  const words = philox4x32([...halves(shr(position, 2)), 0, 0], halves(seed));
  return (words[Number(bitand(position, 3))] >>> 8) / 2 ** 24;
}
