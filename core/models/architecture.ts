/** What an architecture gives the rest of Anneal. Each is one file, listed in `registry.ts`. */
import type { NamedValues } from '../formats/tensors/safetensors.ts';
import type { Dimensions, Network, Parameter, Weights } from '../nn/network.ts';

export type Size = Omit<Dimensions, 'nInner'>;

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
