/** Writes a shader's WGSL. Its names count from zero, so the same work in another layer has the same text. */
import { nodesOf, type Output, type Shader } from './fuse.ts';
import type { ElementType, Node, Place, Read } from './graph.ts';
import { FUNCTIONS } from './wgsl.ts';

export interface Binding {
  place: Place;
  isWritable: boolean;
}

type PlaceOf = (node: Node) => Place | undefined;
type Arrays = Map<Place, { name: string; type: ElementType; isWritten: boolean }>;

function arraysOf({ spec, sources, outputs }: Shader, placeOf: PlaceOf): Arrays {
  const arrays: Arrays = new Map();
  const add = (node: Node, isWritten: boolean, name = `array${arrays.size}`) => {
    const place = placeOf(node);
    if (place && !arrays.has(place)) arrays.set(place, { name, type: node.type, isWritten });
  };
  for (const [name, { node }] of Object.entries(spec.changes ?? {})) add(node, true, name);
  for (const node of outputs.flatMap(nodesOf)) add(node, true);
  for (const node of sources.keys()) add(node, false);
  return arrays;
}

/** The statements of one function, in which no element is computed twice. */
class FunctionBody {
  readonly statements: string[] = [];
  private readonly names = new Map<string, string>();
  /** The array of a tensor that the shader reads from memory. */
  private readonly arrayOf: (node: Node) => string | undefined;

  constructor(arrayOf: (node: Node) => string | undefined) {
    this.arrayOf = arrayOf;
  }

  named(key: string, code: () => string): string {
    const known = this.names.get(key);
    if (known) return known;
    const value = code();
    const name = `v${this.statements.length}`;
    this.statements.push(`let ${name} = ${value};`);
    this.names.set(key, name);
    return name;
  }

  element(node: Node, index: string, code?: string): string {
    const at = /^\w+$/.test(index) ? index : this.named(index, () => index);
    return this.named(`${node.id} at ${at}`, () => {
      const array = this.arrayOf(node);
      const read: Read = (x, where) => this.element(x.node, where);
      return code ?? (array ? `${array}[${at}]` : (node.formula?.element(at, read) as string));
    });
  }
}

/** A subgroup's threads need not be neighbours by the usual count, so a kernel that shuffles counts by subgroup. */
const THREAD = {
  usual: ['@builtin(local_invocation_index) local: u32', 'local'],
  bySubgroup: [
    '@builtin(subgroup_id) subgroup: u32, @builtin(subgroup_size) size: u32, @builtin(subgroup_invocation_id) local: u32',
    'subgroup * size + local',
  ],
};

/** Binding 0 is `given`, whose `x` is the first group of the dispatch. The arrays follow. */
export function shaderText(shader: Shader, placeOf: PlaceOf): { code: string; bindings: Binding[] } {
  const { spec } = shader;
  const arrays = arraysOf(shader, placeOf);
  const nameOf = (node: Node) => arrays.get(placeOf(node) as Place)?.name;
  const newBody = () => new FunctionBody((node) => (shader.sources.has(node) ? nameOf(node) : undefined));

  function reader(name: string, node: Node): string {
    const body = newBody();
    const result = body.element(node, 'i');
    return `fn ${name}(i: u32) -> ${node.type} {\n${body.statements.join('\n')}\nreturn ${result};\n}`;
  }

  function writer(output: Output): string {
    const body = newBody();
    // All is read before anything is stored, since a result may take the place of an operand.
    const stores = nodesOf(output).flatMap((node) => {
      const value = body.element(node, 'i', node === output.node ? 'value' : undefined);
      return placeOf(node) ? `${nameOf(node)}[i] = ${value};` : [];
    });
    return `fn set_${output.name}(i: u32, value: ${output.node?.type ?? 'f32'}) {\n${[...body.statements, ...stores].join('\n')}\n}`;
  }

  // WebGPU lets no dispatch have a buffer both as read-only and as writable, not even different parts of it.
  const written = new Set([...arrays].flatMap(([{ buffer }, { isWritten }]) => (isWritten ? buffer : [])));
  const bindings = [...arrays.keys()].map((place) => ({ place, isWritable: written.has(place.buffer) }));
  const functions = [
    ...Object.entries(spec.reads ?? {}).map(([name, { node }]) => reader(name, node)),
    ...shader.outputs.map(writer),
    spec.declarations ?? '',
  ].join('\n');
  const uses = (word: string) => functions.includes(word) || spec.code.includes(word);
  const [builtins, thread] = uses('subgroupShuffle') ? THREAD.bySubgroup : THREAD.usual;
  const code = [
    ...(uses('subgroupShuffle') ? ['enable subgroups;'] : []),
    ...(uses('vec4h') ? ['enable f16;'] : []),
    '@group(0) @binding(0) var<uniform> given: vec4u;',
    ...[...arrays.values()].map(({ name, type }, index) => {
      const access = bindings[index].isWritable ? 'read_write' : 'read';
      return `@group(0) @binding(${index + 1}) var<storage, ${access}> ${name}: array<${type}>;`;
    }),
    ...Object.entries(FUNCTIONS).flatMap(([name, text]) => (uses(`${name}(`) ? text : [])),
    functions,
    `@compute @workgroup_size(${spec.threads})`,
    `fn main(@builtin(workgroup_id) workgroup_id: vec3u, ${builtins}) {`,
    `let group = given.x + workgroup_id.x;\nlet thread = ${thread};\n${spec.code}\n}`,
  ].join('\n');
  return { code, bindings };
}
