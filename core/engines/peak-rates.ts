/** The most that a card can multiply, from NVIDIA's data sheets: dense, with sums in fp32. */
import type { Precision } from './interface/method.ts';

/** TFLOP/s in bf16, of which TF32 has half. The first pattern that matches counts. */
// prettier-ignore
const TENSOR_CORES: [RegExp, number][] = [
  [/\bB200\b/, 2250], [/\bH[12]00 NVL\b/, 835], [/\bH[18]00 PCIe\b/, 756], [/\b(H100|H800|G?H200)\b/, 989],
  [/\bA[18]00\b/, 312], [/\bA30\b/, 165], [/\bA40\b/, 150], [/\bA10G\b/, 70], [/\bA10\b/, 125],
  [/\bL40S\b/, 362], [/\bL40\b/, 181], [/\bL4\b/, 121],
  [/RTX 6000 Ada/, 364], [/RTX A6000$/, 155], [/RTX A5000$/, 111], [/RTX A4000$/, 77],
  [/RTX 5090$/, 210], [/RTX 5080$/, 113], [/RTX 4090$/, 165], [/RTX 4080$/, 97], [/RTX 3090$/, 71], [/RTX 3080$/, 60],
];

/** TFLOP/s in fp32, for cards that have neither bf16 nor TF32. */
// prettier-ignore
const PLAIN_CORES: [RegExp, number][] = [[/\bT4\b/, 8.1], [/\bV100-SXM/, 15.7], [/\bV100-PCIE/, 14], [/RTX 2080 Ti$/, 13.4]];

/** In FLOP/s, for a card as the driver names it. Null for one that is not listed, and for a slice of one. */
export function peakRate(card: string, precision: Precision): number | null {
  if (/\bMIG\b/.test(card)) return null;
  const [tensor, plain] = [TENSOR_CORES, PLAIN_CORES].map(
    (table) => table.find(([pattern]) => pattern.test(card))?.[1],
  );
  const teraflops = tensor ? tensor / (precision === 'bf16' ? 1 : 2) : plain;
  return teraflops ? 1e12 * teraflops : null;
}
