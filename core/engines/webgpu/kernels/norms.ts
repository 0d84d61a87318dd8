/** LayerNorm and RMSNorm, which differ in whether a row's mean is taken off. */
import type { Kernels } from '../../../nn/kernels.ts';
import type { Graph, Tensor } from '../compiler/graph.ts';
import type { Target } from '../compiler/target.ts';
import { float } from '../compiler/wgsl.ts';
import { forEachRow, sumRows, type RowWork } from './reductions.ts';

export const norm =
  (graph: Graph, target: Target, isCentered: boolean): Kernels<Tensor>['layerNorm'] =>
  (x, gain, epsilon) => {
    const width = gain.node.size;
    const rows = x.node.size / width;
    const mean = (work: RowWork, name: string, term: string) =>
      `${work.reduce(name, 'sum', term)} ${name} /= ${width};`;
    const ifCentered = (work: RowWork, name: string, term: string) =>
      isCentered ? mean(work, name, term) : `let ${name} = 0f;`;

    const { y, moments } = graph.kernel({
      name: 'norm',
      reads: { x, gain },
      writes: { y: x.shape, moments: [rows, 2] },
      ...forEachRow(
        target,
        rows,
        width,
        (work) =>
          `${ifCentered(work, 'shift', 'x(i)')}
        ${mean(work, 'variance', '(x(i) - shift) * (x(i) - shift)')}
        let scale = inverseSqrt(variance + ${float(epsilon)});
        ${work.each('set_y(i, (x(i) - shift) * scale * gain(column));')}
        ${work.once('set_moments(2 * row, shift); set_moments(2 * row + 1, scale);')}`,
      ),
    });

    function backward(dy: Tensor, earlier?: Tensor): [Tensor, Tensor] {
      const [normal, dNormal] = ['(x(i) - shift) * scale', 'dy(i) * gain(column)'];
      const { dx } = graph.kernel({
        name: 'normBackward',
        reads: { x, gain, moments, dy, ...(earlier && { earlier }) },
        writes: { dx: x.shape },
        ...forEachRow(
          target,
          rows,
          width,
          (work) =>
            `let shift = moments(2 * row);
          let scale = moments(2 * row + 1);
          ${ifCentered(work, 'alongOnes', dNormal)}
          ${mean(work, 'alongNormal', `${dNormal} * ${normal}`)}
          ${work.each(`set_dx(i, (${dNormal} - alongOnes - ${normal} * alongNormal) * scale${earlier ? ' + earlier(i)' : ''});`)}`,
        ),
      });
      const terms = graph.formula([rows, width], (i, read) => {
        const [shift, scale] = [0, 1].map((part) => read(moments, `${i} / ${width} * 2 + ${part}`));
        return `${read(dy, i)} * (${read(x, i)} - ${shift}) * ${scale}`;
      });
      return [dx, sumRows(graph, target, terms)];
    }

    return { value: y, backward };
  };
