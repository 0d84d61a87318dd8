/** What an architecture gives the rest of Anneal, and what all of them share. They are listed in `registry.ts`. */
import { z } from 'zod';
import type { NamedValues } from '../formats/tensors/safetensors.ts';
import type { Dimensions, Network, Parameter, Weights } from '../nn/network.ts';
import { normals } from '../nn/random.ts';

/** Without `nKvHead`, or with 0, each head has keys and values of its own. */
export type Size = Omit<Dimensions, 'nInner'> & { nKvHead?: number };

/** The tensors of a model's files, by the names of parameters. */
export interface StoredWeights {
  /** Undefined for a tensor that is absent. */
  shape(name: string): number[] | undefined;
  /** Both are false if a tensor is absent. */
  isNonZero(name: string): boolean;
  differ(a: string, b: string): boolean;
}

/** Why a folder of this architecture cannot be used: it asks for what Anneal does not compute, or contradicts itself. */
export type ConfigProblem = { unsupported: string } | { mismatch: string };

export interface Architecture<Config extends Dimensions> {
  /** As people write it. */
  label: string;
  /** The model that Anneal trains from scratch. */
  freshConfig(size: Size): Config;
  network(config: Config): Network;
  /** `uniform` is the parameter's own stream of random numbers. */
  initialWeight(config: Config, parameter: Parameter, uniform: () => number): Float32Array;
  /** The parameters that have a row for each token, and so grow with the vocabulary. */
  tokenTables(config: Config): string[];

  /** A model's folder as transformers has it. */
  huggingFace: {
    /** Whether a `config.json` is of this architecture. `stored` is absent while the weights are not fetched yet. */
    recognises(json: Record<string, unknown>, stored?: StoredWeights): boolean;
    readConfig(
      json: Record<string, unknown>,
      stored?: StoredWeights,
    ): { config: Config; dropout: number } | ConfigProblem;
    /** `endToken` begins and ends a text, if the tokenizer has such a token. */
    configJson(config: Config, dropout: number, endToken: number | null): object;
    /** What files put before a parameter's name, or may. */
    prefix: string;
    /** Its name for the head, which has no prefix. */
    head: string;
    /** The tensors of `model.safetensors`, by the names of parameters. */
    tensors(config: Config, weights: Weights): NamedValues[];
  };
}

const DEVIATION = 0.02;

/** As GPT-2 starts: normal, and smaller where a layer feeds the residual. */
export function freshWeight(
  { nLayer }: Dimensions,
  { name, size, group }: Parameter,
  uniform: () => number,
  feedsResidual: boolean,
): Float32Array {
  if (group === 'vector') return new Float32Array(size).fill(name.endsWith('.bias') ? 0 : 1);
  return normals(size, feedsResidual ? DEVIATION / Math.sqrt(2 * nLayer) : DEVIATION, uniform);
}

export const count = z.int().positive();
/** transformers 4 took any value for a switch, and so do older files. */
export const onOrOff = z.union([z.boolean(), z.literal([0, 1, null]).transform(Boolean)]);

/** The keys of a `config.json`, or the first one whose value Anneal cannot run. */
export function parseConfig<Keys>(
  schema: z.ZodType<Keys>,
  json: Record<string, unknown>,
): Keys | { unsupported: string } {
  const { data, error } = schema.safeParse(json);
  if (!error) return data;
  const key = String(error.issues[0].path[0]);
  return { unsupported: `sets ${key} to ${JSON.stringify(json[key]).slice(0, 200)}` };
}
