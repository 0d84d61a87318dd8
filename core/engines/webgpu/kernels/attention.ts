/**
 * Causal attention that never stores its scores (Dao et al., 2022). The backward pass computes them again, once for the
 * queries and once for the keys and values, so no two threads add to the same gradient.
 */
import { range } from 'd3-array';
import type { Kernels } from '../../../nn/kernels.ts';
import type { Graph, Tensor } from '../compiler/graph.ts';
import type { Target } from '../compiler/target.ts';
import { float } from '../compiler/wgsl.ts';
import { tiling, type Heads } from './attention-tiles.ts';
import { keptBits, type KeptBits } from './dropout.ts';
import { LOWEST } from './reductions.ts';

/** `keptFrom` gives the mask's bits for a query from a key on, and `factors` turns four of them into factors. */
function maskFunctions(mask: KeptBits | undefined, sequences: number, length: number): string {
  const signature = 'fn keptFrom(sequence: u32, head: u32, query: u32, key: u32) -> u32';
  if (!mask) return `${signature} { return 0; }\nfn factors(kept: vec4u) -> vec4f { return vec4f(1); }`;
  return `${signature} {
      let row = head * ${length} + query;
      // In two parts, since a sequence may have more scores than 32 bits can count.
      let bit = row % 32 * ${length} + key;
      let word = sequence * ${mask.words} + row / 32 * ${length} + bit / 32;
      return (bits(word) >> (bit % 32)) | ((bits(min(word + 1, ${sequences * mask.words - 1})) << (31 - bit % 32)) << 1);
    }
    fn factors(kept: vec4u) -> vec4f { return vec4f(kept & vec4u(1)) * ${mask.scale}; }`;
}

export const attention =
  (graph: Graph, target: Target): Kernels<Tensor>['attention'] =>
  (qkv, { sequences, heads, scale: scoreScale, mask }) => {
    const isWhole = qkv.length === 1;
    const [rows, firstWidth] = qkv[0].shape;
    const [length, width, scale] = [
      rows / sequences,
      isWhole ? firstWidth / 3 : firstWidth,
      float(scoreScale),
    ];
    const keyValueHeads = isWhole ? heads : (heads * qkv[1].shape[1]) / width;
    const group = heads / keyValueHeads;
    const partsOf = (prefix: string) =>
      range(3).map((part): Heads =>
        isWhole
          ? { name: `${prefix}0`, width: 3 * width, offset: part * width }
          : { name: prefix + part, width: qkv[part].shape[1], offset: 0 },
      );
    const [[q, k, v], [dq, dk, dv]] = [partsOf('input'), partsOf('gradient')];
    const [output, dOutput] = ['output', 'dOutput'].map((name): Heads => ({ name, width, offset: 0 }));

    const kept = mask && keptBits(graph, mask);
    const reads = {
      ...Object.fromEntries(qkv.map((x, part) => [`input${part}`, x])),
      ...(kept && { bits: kept.bits }),
    };
    const code = tiling(target, sequences, length, width / heads);
    const kernel = (name: string, count: number, products: number, loaded: Heads[], body: string) => ({
      name,
      operations: products * rows * length * width,
      ...code.kernel(
        count,
        [q, k, v, ...loaded].map((each) => each.name),
        maskFunctions(kept, sequences, length),
        body,
      ),
    });
    /** Each query has two statistics: the logarithm of its softmax's sum, and later Σ dOutput × output. */
    const statisticsOf = (head: string, query: string) =>
      `2 * ((sequence * ${heads} + ${head}) * ${length} + ${query})`;
    const overKeys = (body: string) =>
      code.overTiles(
        [k, v],
        `head / ${group}`,
        ['0u', `min(${length}, (block + 1) * ${code.tokens})`],
        'let kept = keptFrom(sequence, head, own, first);',
        `let scores = select(vec4f(${LOWEST}), ${code.dots('query', 'tileA')}, others <= vec4u(own));
        let mask = factors(vec4u(kept) >> (others - first));
        ${body}`,
      );

    const forward = graph.kernel({
      reads,
      writes: { output: [rows, width] },
      changes: { statistics: graph.empty([2 * rows * heads]) },
      ...kernel(
        'attention',
        heads,
        2,
        [],
        `${code.hold('query', q, scale)}
        ${code.zeros('mixed')}
        var largest = ${LOWEST};
        var total = 0f;
        ${overKeys(`let before = largest;
          largest = max(max(largest, scores.x), max(max(scores.y, scores.z), scores.w));
          let fade = exp(before - largest);
          let weights = exp(scores - largest);
          total = total * fade + dot(weights, vec4f(1));
          let masked = weights * mask;
          ${code.scale('mixed', 'fade')}
          ${code.addWeighted('mixed', 'masked', 'tileB')}`)}
        ${code.store('mixed', '(1 / total)', output, (index, value) => `set_output(${index}, ${value});`)}
        if (isReal && lane == 0) { statistics[${statisticsOf('head', 'own')}] = largest + log(total); }`,
      ),
    });

    function backward(dValue: Tensor): Tensor[] {
      const gradients = Object.fromEntries(
        qkv.map(({ shape }, part) => [`gradient${part}`, graph.empty(shape)]),
      );
      const store = (name: string, factor: string, to: Heads) =>
        code.store(name, factor, to, (index, value) => `${to.name}[${index}] = ${value};`);

      const first = graph.kernel({
        reads: { ...reads, output: forward.output, dOutput: dValue },
        changes: { statistics: forward.statistics, [dq.name]: gradients[dq.name] },
        ...kernel(
          'attentionQueries',
          heads,
          3,
          [output, dOutput],
          `${code.hold('query', q, scale)}
          ${code.hold('mixed', output)}
          ${code.hold('dMixed', dOutput)}
          ${code.zeros('dQuery')}
          let logSum = statistics[${statisticsOf('head', 'own')}];
          let rowSum = ${code.dot('mixed', 'dMixed')};
          if (isReal && lane == 0) { statistics[${statisticsOf('head', 'own')} + 1] = rowSum; }
          ${overKeys(`let dScores = exp(scores - logSum) * (${code.dots('dMixed', 'tileB')} * mask - rowSum);
            ${code.addWeighted('dQuery', 'dScores', 'tileA')}`)}
          ${store('dQuery', scale, dq)}`,
        ),
      });
      gradients[dq.name] = first[dq.name];

      const ofQueries = (value: (query: string) => string) =>
        range(4)
          .map((n) => value(`queries[${n}]`))
          .join(', ');
      const second = graph.kernel({
        reads: { ...reads, dOutput: dValue, statistics: first.statistics },
        changes: { [dk.name]: gradients[dk.name], [dv.name]: gradients[dv.name] },
        ...kernel(
          'attentionKeys',
          keyValueHeads,
          4,
          [dOutput],
          `${code.hold('key', k, scale)}
          ${code.hold('value', v)}
          ${code.zeros('dKey')}
          ${code.zeros('dValue')}
          for (var asking = head * ${group}; asking < (head + 1) * ${group}; asking++) {
            ${code.overTiles(
              [q, dOutput],
              'asking',
              [`block * ${code.tokens}`, `${length}`],
              '',
              `let queries = min(others, vec4u(${length - 1}));
              let logSums = vec4f(${ofQueries((query) => `statistics(${statisticsOf('asking', query)})`)});
              let rowSums = vec4f(${ofQueries((query) => `statistics(${statisticsOf('asking', query)} + 1)`)});
              let mask = factors(vec4u(${ofQueries((query) => `keptFrom(sequence, asking, ${query}, own)`)}));
              let isVisible = (others >= vec4u(own)) & (others == queries);
              let weights = exp(select(vec4f(${LOWEST}), ${code.dots('key', 'tileA')} - logSums, isVisible));
              let dScores = weights * (${code.dots('value', 'tileB')} * mask - rowSums);
              let masked = weights * mask;
              ${code.addWeighted('dValue', 'masked', 'tileB')}
              ${code.addWeighted('dKey', 'dScores', 'tileA')}`,
            )}
          }
          ${store('dKey', scale, dk)}
          ${store('dValue', '1', dv)}`,
        ),
      });
      return Object.values({ ...gradients, ...second });
    }

    return { value: forward.output, backward };
  };
