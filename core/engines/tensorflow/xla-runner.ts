/** Runs the XLA engine's programs through TensorFlow's op `XlaCallModule`, on the device that TensorFlow has. */
import { byName, sizeOf, type TensorShape } from '../../nn/network.ts';
import { asPromise, type Engine } from '../interface/engine.ts';
import type { Method } from '../interface/method.ts';
import { xlaEngine } from '../xla/engine.ts';
import type { LoadedPrograms, Program, ProgramName, ProgramSet } from '../xla/program.ts';
import { attribute, FLOAT, Graph, INT32 } from './graph.ts';
import { Session, type Binding } from './session.ts';
import { Variables } from './variables.ts';

/** Of the op's calling convention. */
const VERSION = 9;

function callProgram(graph: Graph, variables: Variables, program: Program, platform: string) {
  const feeds = program.feeds.map(({ type, shape }) =>
    graph.placeholder(type === 'i32' ? INT32 : FLOAT, shape),
  );
  const inputs = [...program.state.map(({ name }) => variables.values[name]), ...feeds];
  const shapes = [...program.updated.map(({ shape }) => shape), ...program.results];
  const types = shapes.map(() => FLOAT as typeof FLOAT);
  const attributes = {
    version: attribute.int(VERSION),
    module: attribute.text(program.text),
    platforms: attribute.texts([platform]),
    Sout: attribute.shapes(shapes),
    Tout: attribute.types(types.map((type) => ({ type }))),
    Tin: attribute.types(inputs),
  };
  const callee = graph.define(
    inputs.map(({ type }) => type),
    (scope, parameters) => scope.multiple('XlaCallModule', parameters, attributes, types),
    true,
  );
  const outputs = graph.call(callee, inputs);
  const [first, ...others] = outputs.slice(program.updated.length);
  const updated = byName(program.updated, (_, index) => outputs[index]);
  return { program, feeds, results: [variables.assigning(updated, first), ...others] };
}

const zeros = (tensors: TensorShape[]) => byName(tensors, ({ size }) => new Float32Array(size));

/** Variables belong to one session, so all programs are in one graph. TensorFlow compiles each as it is first run. */
function load(binding: Binding, { state, programs }: ProgramSet): LoadedPrograms {
  const onGpu = binding.isUsingGpuDevice();
  const graph = new Graph(!onGpu);
  const variables = new Variables(graph, state);
  const calls = new Map(
    Object.entries(programs).map(([name, build]) => [
      name,
      callProgram(graph, variables, build(), onGpu ? 'CUDA' : 'CPU'),
    ]),
  );
  const session = new Session(binding, graph);
  const callOf = (name: ProgramName) => calls.get(name) as ReturnType<typeof callProgram>;

  function run(name: ProgramName, arrays: (Float32Array | Int32Array)[]): Float32Array[] {
    const { program, feeds, results } = callOf(name);
    return session.run(
      feeds.map((tensor, index) => [tensor, { shape: program.feeds[index].shape, values: arrays[index] }]),
      results,
    );
  }
  return {
    run: asPromise(run),
    write: asPromise((arrays) => variables.write(session, arrays)),
    read: asPromise((tensors) => variables.read(session, tensors)),
    prepare: asPromise((names) => {
      variables.write(session, zeros(state));
      for (const name of names) {
        const { feeds } = callOf(name).program;
        run(
          name,
          feeds.map(({ type, shape }) => new (type === 'i32' ? Int32Array : Float32Array)(sizeOf(shape))),
        );
      }
    }),
    dispose: asPromise(() => session.close()),
  };
}

export function xlaOnTensorFlow(binding: Binding, method: Method): Engine {
  const runner = {
    runsAhead: false,
    load: (programs: ProgramSet) => load(binding, programs),
    liveTensors: () => binding.getNumOfTensors(),
  };
  return xlaEngine(runner, method);
}
