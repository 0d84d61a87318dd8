/**
 * How attention's kernels divide their work. A token's head lies in the registers of a few neighbouring threads, and
 * the other tokens pass by in tiles in the workgroup's memory, four at a time.
 */
import { range } from 'd3-array';
import { WORKGROUP_BYTES, type Target } from '../compiler/target.ts';
import { lines, powerOfTwo } from '../compiler/wgsl.ts';

/** Two tiles of four such heads fill the workgroup's memory. */
export const WIDEST_HEAD = WORKGROUP_BYTES / (2 * 4 * 4);

/** Heads that lie side by side in each row of the array `name`. */
export interface Heads {
  name: string;
  width: number;
  offset: number;
}

/** The code that the three kernels share. They know the `sequence`, a `head`, and the token that is their `own`. */
export function tiling({ subgroupSize }: Target, sequences: number, length: number, headWidth: number) {
  const lanes = Math.min(subgroupSize, powerOfTwo(headWidth / 16));
  /** Vectors of a head that one thread holds. */
  const held = Math.ceil(headWidth / (4 * lanes));
  const vectors = held * lanes;
  const threads = lanes >= 4 ? 256 : 128;
  const tokens = threads / lanes;
  const blocks = Math.ceil(length / tokens);
  const tile = Math.min(32, WORKGROUP_BYTES / (2 * 16 * powerOfTwo(vectors)));

  const start = ({ width, offset }: Heads, token: string, head: string) =>
    `(sequence * ${length} + ${token}) * ${width} + ${offset} + ${head} * ${headWidth}`;
  const vectorOf = (n: number) => `lane + ${n * lanes}`;
  const inTile = (name: string, token: number, n: number) =>
    `${name}[(at + ${token}) * ${vectors} + ${vectorOf(n)}]`;
  const shuffles = lines(Math.log2(lanes), (step) => `x += subgroupShuffleXor(x, ${2 ** step}u);`);

  return {
    tokens,

    /** `loaded` names the tensors that are read by head. */
    kernel: (heads: number, loaded: string[], functions: string, code: string) => ({
      groups: sequences * heads * blocks,
      threads,
      declarations: `var<workgroup> tileA: array<vec4f, ${tile * vectors}>;
        var<workgroup> tileB: array<vec4f, ${tile * vectors}>;
        fn overLanes(value: vec4f) -> vec4f { var x = value; ${shuffles} return x; }
        ${[...new Set(loaded)]
          .map((name) => {
            const parts = range(4).map((n) =>
              headWidth === 4 * vectors
                ? `${name}(start + at + ${n})`
                : `select(0, ${name}(start + min(at + ${n}, ${headWidth - 1})), at + ${n} < ${headWidth})`,
            );
            return `fn ${name}Vector(start: u32, at: u32) -> vec4f { return vec4f(${parts.join(', ')}); }`;
          })
          .join('\n')}
        ${functions}`,
      // Threads past the last token repeat it, and store nothing.
      code: `let block = group % ${blocks};
        let head = group / ${blocks} % ${heads};
        let sequence = group / ${blocks * heads};
        let lane = thread % ${lanes};
        let isReal = block * ${tokens} + thread / ${lanes} < ${length};
        let own = min(block * ${tokens} + thread / ${lanes}, ${length - 1});
        ${code}`,
    }),

    /** Declares the thread's part of its own token's head. */
    hold: (name: string, from: Heads, factor = '1') =>
      lines(
        held,
        (n) =>
          `let ${name}${n} = ${from.name}Vector(${start(from, 'own', 'head')}, 4 * (${vectorOf(n)})) * ${factor};`,
      ),
    zeros: (name: string) => lines(held, (n) => `var ${name}${n} = vec4f(0);`),
    scale: (name: string, factor: string) => lines(held, (n) => `${name}${n} *= ${factor};`),
    dot: (a: string, b: string) =>
      `overLanes(vec4f(${range(held)
        .map((n) => `dot(${a}${n}, ${b}${n})`)
        .join(' + ')})).x`,

    /** Runs `code` for each four `others` from `from` up to `to`, with `a` in `tileA` and `b` in `tileB`. */
    overTiles: ([a, b]: Heads[], head: string, [from, to]: string[], perTile: string, code: string) =>
      `for (var first = ${from}; first < ${to}; first += ${tile}) {
        workgroupBarrier();
        for (var slot = thread; slot < ${tile * vectors}; slot += ${threads}) {
          let token = min(first + slot / ${vectors}, ${length - 1});
          tileA[slot] = ${a.name}Vector(${start(a, 'token', head)}, slot % ${vectors} * 4);
          tileB[slot] = ${b.name}Vector(${start(b, 'token', head)}, slot % ${vectors} * 4);
        }
        workgroupBarrier();
        ${perTile}
        for (var at = 0u; at < min(${tile}, ${to} - first); at += 4) {
          let others = first + at + vec4u(0, 1, 2, 3);
          ${code}
        }
      }`,

    /** The products of a held head with those of the four others. */
    dots(name: string, tileName: string) {
      const dot = (token: number) =>
        range(held)
          .map((n) => `dot(${name}${n}, ${inTile(tileName, token, n)})`)
          .join(' + ');
      return `overLanes(vec4f(${range(4).map(dot).join(', ')}))`;
    },

    /** Adds the four others' heads, times `weights`, to a held one. */
    addWeighted: (name: string, weights: string, tileName: string) =>
      lines(4, (token) =>
        lines(
          held,
          (n) =>
            `${name}${n} = fma(vec4f(${weights}[${token}]), ${inTile(tileName, token, n)}, ${name}${n});`,
        ),
      ),

    store: (name: string, factor: string, to: Heads, set: (index: string, value: string) => string) =>
      lines(held, (n) => {
        const column = `4 * (${vectorOf(n)}) + part`;
        return `for (var part = 0u; part < 4; part++) {
          if (isReal && ${column} < ${headWidth}) { ${set(`${start(to, 'own', 'head')} + ${column}`, `${name}${n}[part] * ${factor}`)} }
        }`;
      }),
  };
}
