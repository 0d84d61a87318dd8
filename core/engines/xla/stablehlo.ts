/** Writes a StableHLO module as text, in MLIR's generic form, which every version of XLA parses alike. */
import { sizeOf } from '../../nn/network.ts';

export type Element = 'f32' | 'bf16' | 'i1' | 'i32' | 'i64' | 'ui8' | 'ui32' | 'ui64';

export interface TensorType {
  type: Element;
  shape: number[];
}

export interface Value extends TensorType {
  id: string;
}

export const range = (count: number): number[] => [...Array(count).keys()];

const typeText = ({ type, shape }: TensorType) => `tensor<${[...shape, type].join('x')}>`;
const typesText = (types: TensorType[]) => types.map(typeText).join(', ');
const idsText = (values: Value[]) => values.map(({ id }) => id).join(', ');
const arrayText = (values: number[]) => `array<i64${values.length > 0 ? ': ' : ''}${values.join(', ')}>`;

/** By its bits, since MLIR has no decimal for infinity and would round a long one otherwise than JavaScript. */
function floatText(value: number): string {
  const [bits] = new Uint32Array(Float32Array.of(value).buffer);
  return `0x${bits.toString(16).toUpperCase().padStart(8, '0')}`;
}

/** The function `main`, written an operation at a time. Operands that combine must have one type and shape. */
export class Module {
  private readonly parameters: string[] = [];
  private lines: string[] = [];
  private names = 0;

  private named({ type, shape }: TensorType): Value {
    return { id: `%v${this.names++}`, type, shape };
  }

  /** The result numbered `updatedBy` takes over the parameter's memory, which the caller gives up. */
  parameter(type: TensorType, updatedBy?: number): Value {
    const value = this.named(type);
    const aliasing = updatedBy === undefined ? '' : ` {tf.aliasing_output = ${updatedBy} : i32}`;
    this.parameters.push(`${value.id}: ${typeText(value)}${aliasing}`);
    return value;
  }

  /** An operation of StableHLO, unless `name` has another dialect's prefix. */
  emit(
    name: string,
    inputs: Value[],
    types: TensorType[],
    attributes: string[] = [],
    regions: string[] = [],
  ): Value[] {
    const results = types.map((type) => this.named(type));
    this.lines.push(
      (results.length > 0 ? `${idsText(results)} = ` : '') +
        `"${name.includes('.') ? name : `stablehlo.${name}`}"(${idsText(inputs)})` +
        (regions.length > 0 ? ` (${regions.join(', ')})` : '') +
        (attributes.length > 0 ? ` {${attributes.join(', ')}}` : '') +
        ` : (${typesText(inputs)}) -> (${typesText(results)})`,
    );
    return results;
  }

  private region(types: TensorType[], body: (values: Value[]) => Value[]): string {
    const outer = this.lines;
    const values = types.map((type) => this.named(type));
    this.lines = [`{ ^bb0(${values.map((value) => `${value.id}: ${typeText(value)}`).join(', ')}):`];
    this.emit('return', body(values), []);
    const text = [...this.lines, '}'].join('\n');
    this.lines = outer;
    return text;
  }

  private combiner(name: string, type: Element): string {
    const scalar = { type, shape: [] };
    return this.region([scalar, scalar], (pair) => [this.elementwise(name, ...pair)]);
  }

  constant(value: number, type: Exclude<Element, 'bf16'>, shape: number[] = []): Value {
    const literal = `value = dense<${type === 'f32' ? floatText(value) : value}> : tensor<${type}>`;
    return this.broadcast(this.emit('constant', [], [{ type, shape: [] }], [literal])[0], shape);
  }

  vector(values: number[]): Value {
    const type: TensorType = { type: 'f32', shape: [values.length] };
    const literal = `value = dense<[${values.map(floatText).join(', ')}]> : ${typeText(type)}`;
    return this.emit('constant', [], [type], [literal])[0];
  }

  iota(type: Element, shape: number[], axis: number): Value {
    return this.emit('iota', [], [{ type, shape }], [`iota_dimension = ${axis} : i64`])[0];
  }

  elementwise(name: string, ...inputs: Value[]): Value {
    return this.emit(name, inputs, [inputs[0]])[0];
  }

  compare(direction: 'EQ' | 'NE' | 'GE' | 'LT', a: Value, b: Value): Value {
    const how = `comparison_direction = #stablehlo<comparison_direction ${direction}>`;
    return this.emit('compare', [a, b], [{ type: 'i1', shape: a.shape }], [how])[0];
  }

  /** `a` where `condition` holds, else `b`. Both are broadcast to its shape. */
  select(condition: Value, a: Value, b: Value): Value {
    const [yes, no] = [a, b].map((x) => this.broadcast(x, condition.shape));
    return this.emit('select', [condition, yes, no], [yes])[0];
  }

  convert(x: Value, type: Element): Value {
    return x.type === type ? x : this.emit('convert', [x], [{ type, shape: x.shape }])[0];
  }

  /** As NumPy does: along new leading axes, and along those of length 1. */
  broadcast(x: Value, shape: number[]): Value {
    if (x.shape.join() === shape.join()) return x;
    const axes = x.shape.map((_, axis) => axis + shape.length - x.shape.length);
    return this.emit(
      'broadcast_in_dim',
      [x],
      [{ type: x.type, shape }],
      [`broadcast_dimensions = ${arrayText(axes)}`],
    )[0];
  }

  /** One side may be -1. */
  reshape(x: Value, sides: number[]): Value {
    const shape = sides.map((side) => (side < 0 ? sizeOf(x.shape) / -sizeOf(sides) : side));
    return this.emit('reshape', [x], [{ type: x.type, shape }])[0];
  }

  transpose(x: Value, order: number[]): Value {
    const shape = order.map((axis) => x.shape[axis]);
    return this.emit('transpose', [x], [{ type: x.type, shape }], [`permutation = ${arrayText(order)}`])[0];
  }

  slice(x: Value, axis: number, start: number, length: number): Value {
    const attributes = [
      `start_indices = ${arrayText(x.shape.map(() => 0).with(axis, start))}`,
      `limit_indices = ${arrayText(x.shape.with(axis, start + length))}`,
      `strides = ${arrayText(x.shape.map(() => 1))}`,
    ];
    return this.emit('slice', [x], [{ type: x.type, shape: x.shape.with(axis, length) }], attributes)[0];
  }

  /** A vector's elements, as scalars. */
  unpack(vector: Value): Value[] {
    return range(vector.shape[0]).map((index) => this.reshape(this.slice(vector, 0, index, 1), []));
  }

  private corner(x: Value, axis: number, start: Value): Value[] {
    return x.shape.map((_, each) => (each === axis ? start : this.constant(0, 'i32')));
  }

  /** `start` is known only as the program runs. */
  dynamicSlice(x: Value, axis: number, start: Value, length: number): Value {
    const shape = x.shape.with(axis, length);
    const inputs = [x, ...this.corner(x, axis, start)];
    return this.emit(
      'dynamic_slice',
      inputs,
      [{ type: x.type, shape }],
      [`slice_sizes = ${arrayText(shape)}`],
    )[0];
  }

  /** `x` with `part` in the place of its elements from `start` on. */
  dynamicUpdate(x: Value, axis: number, start: Value, part: Value): Value {
    return this.emit('dynamic_update_slice', [x, part, ...this.corner(x, axis, start)], [x])[0];
  }

  concatenate(parts: Value[], axis: number): Value {
    const [{ type, shape }] = parts;
    const length = parts.reduce((total, part) => total + part.shape[axis], 0);
    return this.emit(
      'concatenate',
      parts,
      [{ type, shape: shape.with(axis, length) }],
      [`dimension = ${axis} : i64`],
    )[0];
  }

  /** Of fp32. The axes go. */
  reduce(name: 'add' | 'maximum', x: Value, axes: number[]): Value {
    const result = { type: x.type, shape: x.shape.filter((_, axis) => !axes.includes(axis)) };
    const inputs = [x, this.constant(name === 'add' ? 0 : -Infinity, 'f32')];
    return this.emit(
      'reduce',
      inputs,
      [result],
      [`dimensions = ${arrayText(axes)}`],
      [this.combiner(name, x.type)],
    )[0];
  }

  /** Over the last two axes; those before them are a batch. A GPU multiplies fp32 in TF32 unless `exact`. */
  product(a: Value, b: Value, transpose: 'a' | 'b' | undefined, exact: boolean): Value {
    const batch = range(a.shape.length - 2).join(', ');
    const [rows, columns] = [a.shape.length - 2, a.shape.length - 1];
    const [aKept, aSummed] = transpose === 'a' ? [columns, rows] : [rows, columns];
    const [bSummed, bKept] = transpose === 'b' ? [columns, rows] : [rows, columns];
    const dimensions = [
      ...(batch ? [`lhs_batching_dimensions = [${batch}]`, `rhs_batching_dimensions = [${batch}]`] : []),
      `lhs_contracting_dimensions = [${aSummed}]`,
      `rhs_contracting_dimensions = [${bSummed}]`,
    ];
    const precision = `#stablehlo<precision ${exact ? 'HIGHEST' : 'DEFAULT'}>`;
    const attributes = [
      `dot_dimension_numbers = #stablehlo.dot<${dimensions.join(', ')}>`,
      `precision_config = [${precision}, ${precision}]`,
    ];
    const shape = [...a.shape.slice(0, rows), a.shape[aKept], b.shape[bKept]];
    return this.emit('dot_general', [a, b], [{ type: a.type, shape }], attributes)[0];
  }

  gatherRows(table: Value, ids: Value): Value {
    const width = table.shape[1];
    const attributes = [
      'dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>',
      `slice_sizes = ${arrayText([1, width])}`,
    ];
    return this.emit(
      'gather',
      [table, ids],
      [{ type: table.type, shape: [ids.shape[0], width] }],
      attributes,
    )[0];
  }

  /** From each row of a matrix, the element in its own column: [rows]. */
  gatherColumns(matrix: Value, columns: Value): Value {
    const shape = [matrix.shape[0], 1];
    const places = this.concatenate([this.iota('i32', shape, 0), this.reshape(columns, shape)], 1);
    const attributes = [
      'dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0, 1], start_index_map = [0, 1], index_vector_dim = 1>',
      `slice_sizes = ${arrayText([1, 1])}`,
    ];
    return this.emit('gather', [matrix, places], [{ type: matrix.type, shape: [shape[0]] }], attributes)[0];
  }

  addToRows(table: Value, ids: Value, rows: Value): Value {
    const dimensions =
      'scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>';
    return this.emit(
      'scatter',
      [table, ids, rows],
      [table],
      [dimensions],
      [this.combiner('add', table.type)],
    )[0];
  }

  /** The same values, but XLA may neither fuse across them nor share work between the two sides. */
  barrier(...values: Value[]): Value[] {
    return this.emit('optimization_barrier', values, values);
  }

  /** Runs `body` `count` times, each on what the one before returned. */
  loop(count: number, initial: Value[], body: (index: Value, carried: Value[]) => Value[]): Value[] {
    const all = [this.constant(0, 'i32'), ...initial];
    const goesOn = this.region(all, ([index]) => [this.compare('LT', index, this.constant(count, 'i32'))]);
    const turn = this.region(all, ([index, ...carried]) => [
      this.elementwise('add', index, this.constant(1, 'i32')),
      ...body(index, carried),
    ]);
    return this.emit('while', all, all, [], [goesOn, turn]).slice(1);
  }

  text(name: string, results: Value[]): string {
    return [
      `module @${name} {`,
      `func.func public @main(${this.parameters.join(', ')}) -> (${typesText(results)}) {`,
      ...this.lines,
      `return ${idsText(results)} : ${typesText(results)}`,
      '}',
      '}',
    ].join('\n');
  }
}
