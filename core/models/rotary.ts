/** The frequencies of rotary positions, and how a `config.json` of transformers 4 or 5 states them. */
import { z } from 'zod';

const positive = z.number().positive();

/** Under transformers' own keys. Both kinds stretch a model's context by slowing its rotations `factor` times. */
const scalingSchema = z.discriminatedUnion('rope_type', [
  z.object({ rope_type: z.literal('linear'), factor: positive }),
  z.object({
    rope_type: z.literal('llama3'),
    factor: positive,
    low_freq_factor: positive,
    high_freq_factor: positive,
    original_max_position_embeddings: positive,
  }),
]);

export interface Rotary {
  base: number;
  scaling?: z.infer<typeof scalingSchema>;
}

function scaled(frequency: number, scaling: Rotary['scaling']): number {
  if (!scaling) return frequency;
  if (scaling.rope_type === 'linear') return frequency / scaling.factor;
  // Llama 3 slows only the pairs that turn few times within the context that it was first trained on.
  const { factor, low_freq_factor: few, high_freq_factor: many } = scaling;
  const turns = (scaling.original_max_position_embeddings * frequency) / (2 * Math.PI);
  const kept = turns <= few ? 0 : turns >= many ? 1 : (turns - few) / (many - few);
  return frequency * (kept + (1 - kept) / factor);
}

/** In radians for each position, for each pair of a head's elements. They are rounded where transformers rounds. */
export function rotaryFrequencies(headWidth: number, { base, scaling }: Rotary): number[] {
  const { fround } = Math;
  return Array.from({ length: headWidth / 2 }, (_, pair) =>
    fround(scaled(fround(1 / fround(base ** fround((2 * pair) / headWidth))), scaling)),
  );
}

/** `context` is the model's own, which is the default for the one that it was first trained on. */
export function readRotary(json: Record<string, unknown>, context: number): Rotary | { unsupported: string } {
  const key = json.rope_scaling ? 'rope_scaling' : 'rope_parameters';
  const stated = Object(json[key]) as Record<string, unknown>;
  const unsupported = (name: string, value: unknown) => ({
    unsupported: `sets ${name} to ${JSON.stringify(value)}`,
  });

  const base = stated.rope_theta ?? json.rope_theta ?? 10_000;
  if (typeof base !== 'number' || base <= 0) return unsupported('rope_theta', base);
  const share = stated.partial_rotary_factor ?? json.partial_rotary_factor ?? 1;
  if (share !== 1) return unsupported('partial_rotary_factor', share);
  const type = stated.rope_type ?? stated.type ?? 'default';
  if (type === 'default') return { base };
  const { data: scaling } = scalingSchema.safeParse({
    ...stated,
    rope_type: type,
    original_max_position_embeddings:
      json.original_max_position_embeddings ?? stated.original_max_position_embeddings ?? context,
  });
  return scaling ? { base, scaling } : unsupported(key, stated);
}

/** The keys of transformers 4, which transformers 5, vLLM and llama.cpp's converter read too. */
export const rotaryJson = ({ base, scaling }: Rotary): object => ({
  rope_theta: base,
  rope_scaling: scaling ?? null,
});
