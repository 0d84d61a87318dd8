/** A model's state as variables of a graph, which stay in the session between its runs. */
import { byName, type TensorShape, type Weights } from '../../nn/network.ts';
import { attribute, FLOAT, type Graph, type GraphTensor } from './graph.ts';
import type { Session } from './session.ts';

const FLOAT_TYPE = { dtype: attribute.type(FLOAT) };

export class Variables {
  /** By name. A read shares the variable's memory. */
  readonly values: Record<string, GraphTensor>;
  private readonly graph: Graph;
  private readonly slots: Record<
    string,
    { shape: number[]; handle: GraphTensor; input: GraphTensor; written: GraphTensor }
  >;

  constructor(graph: Graph, tensors: TensorShape[]) {
    this.graph = graph;
    this.slots = byName(tensors, ({ name, shape }) => {
      const naming = { shape: attribute.shape(shape), shared_name: attribute.text(name) };
      const handle = graph.node('VarHandleOp', [], { ...FLOAT_TYPE, ...naming }, FLOAT);
      const input = graph.placeholder(FLOAT, shape);
      const write = graph.node('AssignVariableOp', [handle, input], FLOAT_TYPE, FLOAT);
      return {
        shape,
        handle,
        input,
        written: graph.typed('Identity', [graph.constant(FLOAT, 0)], {}, [write]),
      };
    });
    this.values = byName(tensors, ({ name }) =>
      graph.node('ReadVariableOp', [this.slots[name].handle], FLOAT_TYPE, FLOAT),
    );
  }

  /** `result`, which cannot be fetched before the variables have taken their new values. */
  assigning(values: Record<string, GraphTensor>, result: GraphTensor): GraphTensor {
    const writes = Object.entries(values).map(([name, value]) =>
      this.graph.node('AssignVariableOp', [this.slots[name].handle, value], FLOAT_TYPE, FLOAT),
    );
    return this.graph.typed('Identity', [result], {}, writes);
  }

  write(session: Session, arrays: Weights): void {
    const targets = Object.entries(arrays).map(([name, values]) => ({ ...this.slots[name], values }));
    if (targets.length === 0) return;
    session.run(
      targets.map(({ input, shape, values }) => [input, { shape, values }]),
      targets.map(({ written }) => written),
    );
  }

  read(session: Session, tensors: TensorShape[]): Weights {
    const arrays = session.run(
      [],
      tensors.map(({ name }) => this.values[name]),
    );
    return byName(tensors, (_, index) => arrays[index]);
  }
}
