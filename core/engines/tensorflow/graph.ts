/** Writes TensorFlow graphs and functions in protobuf's text format, which a SavedModel may be stored in. */

export const FLOAT = 'DT_FLOAT';
export const INT32 = 'DT_INT32';
export type DataType = typeof FLOAT | typeof INT32 | 'DT_BFLOAT16' | 'DT_INT16' | 'DT_UINT64' | 'DT_BOOL';

/** A reference to one output of a node. */
export interface GraphTensor {
  ref: string;
  type: DataType;
}

/** Attribute values, already in text format. */
export type Attributes = Record<string, string>;

const shapeText = (shape: number[]) => shape.map((side) => `dim{size:${side}}`).join(' ');

export const attribute = {
  type: (type: DataType) => `type:${type}`,
  types: (tensors: { type: DataType }[]) => `list{${tensors.map(({ type }) => `type:${type}`).join(' ')}}`,
  int: (value: number) => `i:${value}`,
  ints: (values: number[]) => `list{${values.map((value) => `i:${value}`).join(' ')}}`,
  floats: (values: number[]) => `list{${values.map((value) => `f:${value}`).join(' ')}}`,
  bool: (value: boolean) => `b:${value}`,
  /** ASCII only. */
  text: (value: string) => `s:${JSON.stringify(value)}`,
  texts: (values: string[]): string => `list{${values.map(attribute.text).join(' ')}}`,
  /** Already escaped. */
  bytes: (escaped: string) => `s:"${escaped}"`,
  shape: (shape: number[]) => `shape{${shapeText(shape)}}`,
  shapes: (shapes: number[][]): string => `list{${shapes.map(attribute.shape).join(' ')}}`,
  func: (name: string) => `func{name:"${name}"}`,
};

/** Inside a function an output is named by its op's argument. It is `output` for ops not listed here. */
// prettier-ignore
const OUTPUT_ARGUMENT: Record<string, string> = {
  AddV2: 'z', Sub: 'z', Mul: 'z', GreaterEqual: 'z', RealDiv: 'z', Minimum: 'z',
  Square: 'y', Sqrt: 'y', Rsqrt: 'y', Exp: 'y', Erf: 'y', Sigmoid: 'y', Cos: 'y', Sin: 'y', Transpose: 'y', Cast: 'y',
  MatMul: 'product', Softmax: 'softmax', LogSoftmax: 'logsoftmax',
};

// TensorFlow's graph optimizer makes a step on the CPU no faster, delays the first step, and may reorder sums.
// It visits a function twice: with the graph's library, where it skips those marked as tf.data's, and at the
// first call, where it obeys a serialized ConfigProto { graph_options.rewrite_options.disable_meta_optimizer }.
const SKIP_IN_LIBRARY = '_tf_data_function';
const NO_GRAPH_OPTIMIZER = String.raw`\122\005\122\003\230\001\001`;
/** As `jit_compile=True` sets it: a function that XLA cannot compile fails, and never runs uncompiled. */
const MUST_COMPILE = '_XlaMustCompile';

/** The nodes of a graph's top level, or of one function. */
export class Scope {
  readonly nodes: string[] = [];
  private readonly constants = new Map<string, GraphTensor>();
  private readonly inFunction: boolean;

  constructor(inFunction: boolean) {
    this.inFunction = inFunction;
  }

  /** Adds a node that also waits for `after`, and returns its outputs. */
  multiple(
    op: string,
    inputs: GraphTensor[],
    attributes: Attributes,
    types: DataType[],
    after: GraphTensor[] = [],
  ): GraphTensor[] {
    const name = `${op.toLowerCase()}_${this.nodes.length}`;
    const references = [...inputs.map(({ ref }) => ref), ...after.map(({ ref }) => `^${ref.split(':')[0]}`)];
    this.nodes.push(
      [
        `name:"${name}" op:"${op}"`,
        ...references.map((reference) => `input:"${reference}"`),
        ...Object.entries(attributes).map(([key, value]) => `attr{key:"${key}" value{${value}}}`),
      ].join(' '),
    );
    const prefix = this.inFunction ? `${name}:${OUTPUT_ARGUMENT[op] ?? 'output'}` : name;
    return types.map((type, index) => ({ ref: `${prefix}:${index}`, type }));
  }

  node(
    op: string,
    inputs: GraphTensor[],
    attributes: Attributes,
    type: DataType,
    after: GraphTensor[] = [],
  ): GraphTensor {
    return this.multiple(op, inputs, attributes, [type], after)[0];
  }

  /** A node whose attribute `T` and whose result have the type of its first input. */
  typed(
    op: string,
    inputs: GraphTensor[],
    attributes: Attributes = {},
    after: GraphTensor[] = [],
  ): GraphTensor {
    const { type } = inputs[0];
    return this.node(op, inputs, { T: attribute.type(type), ...attributes }, type, after);
  }

  constant(type: DataType, value: number | number[]): GraphTensor {
    const field = type === FLOAT ? 'float_val' : 'int_val';
    const values = [value].flat().map((each) => `${field}:${each}`);
    const shape = shapeText(Array.isArray(value) ? [value.length] : []);
    const tensor = `tensor{dtype:${type} tensor_shape{${shape}} ${values.join(' ')}}`;
    const node =
      this.constants.get(tensor) ??
      this.node('Const', [], { dtype: attribute.type(type), value: tensor }, type);
    this.constants.set(tensor, node);
    return node;
  }

  ints(value: number | number[]): GraphTensor {
    return this.constant(INT32, value);
  }

  slice(x: GraphTensor, start: number[], size: number[]): GraphTensor {
    return this.typed('Slice', [x, this.ints(start), this.ints(size)], { Index: attribute.type(INT32) });
  }
}

export interface GraphFunction {
  name: string;
  results: GraphTensor[];
  /** Whether XLA compiles it. */
  compiled: boolean;
}

export class Graph extends Scope {
  private readonly functions: string[] = [];

  private readonly forCpu: boolean;

  /** A GPU gets plain function calls, as `tf.function` makes them. The CPU's are tuned. */
  constructor(forCpu: boolean) {
    super(false);
    this.forCpu = forCpu;
  }

  /** An input to feed. A side of -1 may be any length. */
  placeholder(type: DataType, shape: number[]): GraphTensor {
    return this.node('Placeholder', [], { dtype: attribute.type(type), shape: attribute.shape(shape) }, type);
  }

  /** Defines a function, which stays one small graph however often it is called. */
  define(
    types: DataType[],
    body: (scope: Scope, parameters: GraphTensor[]) => GraphTensor[],
    compiled = false,
  ): GraphFunction {
    const name = `function_${this.functions.length}`;
    const scope = new Scope(true);
    const parameters = types.map((type, index) => ({ ref: `in_${index}`, type }));
    const results = body(scope, parameters);
    const signature = [
      `name:"${name}"`,
      ...parameters.map(({ ref, type }) => `input_arg{name:"${ref}" type:${type}}`),
      ...results.map(({ type }, index) => `output_arg{name:"out_${index}" type:${type}}`),
    ];
    this.functions.push(
      [
        `signature{${signature.join(' ')}}`,
        ...['_noinline', ...(compiled ? [MUST_COMPILE] : this.forCpu ? [SKIP_IN_LIBRARY] : [])].map(
          (key) => `attr{key:"${key}" value{b:true}}`,
        ),
        ...scope.nodes.map((node) => `node_def{${node}}`),
        ...results.map(({ ref }, index) => `ret{key:"out_${index}" value:"${ref}"}`),
      ].join('\n'),
    );
    return { name, results, compiled };
  }

  /** On the CPU a call's ops run in order on one thread, which keeps their data in its cache. */
  call(callee: GraphFunction, inputs: GraphTensor[], after: GraphTensor[] = []): GraphTensor[] {
    const tuned = this.forCpu && !callee.compiled;
    const attributes = {
      f: attribute.func(callee.name),
      config_proto: attribute.bytes(tuned ? NO_GRAPH_OPTIMIZER : ''),
      Tin: attribute.types(inputs),
      Tout: attribute.types(callee.results),
      executor_type: attribute.text(tuned ? 'SINGLE_THREADED_EXECUTOR' : ''),
      ...(callee.compiled && { [MUST_COMPILE]: attribute.bool(true) }),
    };
    const types = callee.results.map(({ type }) => type);
    return this.multiple('PartitionedCall', inputs, attributes, types, after);
  }

  /** The content of `saved_model.pbtxt`. */
  toSavedModel(tag: string): string {
    return [
      `saved_model_schema_version:1 meta_graphs{meta_info_def{tags:"${tag}"} graph_def{`,
      ...this.nodes.map((node) => `node{${node}}`),
      `library{${this.functions.map((text) => `function{${text}}`).join('\n')}}`,
      'versions{producer:1987}}}',
    ].join('\n');
  }
}
