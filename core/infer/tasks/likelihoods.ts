/** Computes the log-likelihoods of the choices of some tasks on a checkpoint, and can be cancelled. */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { sum } from 'd3-array';
import type { Tokenizer } from '../../data/tokenizers/tokenizer.ts';
import type { CallContext } from '../../rpc/protocol.ts';
import { cancellation } from '../../system/errors.ts';
import { withModel, type LoadedEngine } from '../loaded-model.ts';
import { encodeTask, type EncodedChoice } from './encode.ts';
import { groupByLength } from './lengths.ts';
import { logLikelihoods } from './score.ts';
import type { Task } from './task.ts';

const QUESTIONS_PER_PAUSE = 64;

async function pause(signal: AbortSignal): Promise<void> {
  await yieldToEvents();
  if (signal.aborted) throw cancellation();
}

/** By task, question and choice. It refuses what cannot be scored, before any weights are read. */
export async function encodeTasks(
  tokenizer: Tokenizer,
  context: number,
  tasks: Task[],
  signal: AbortSignal,
): Promise<EncodedChoice[][][]> {
  const encoded: EncodedChoice[][][] = [];
  for (const task of tasks) {
    const questions: EncodedChoice[][] = [];
    for (const choices of encodeTask(tokenizer, context, task))
      if (questions.push(choices) % QUESTIONS_PER_PAUSE === 0) await pause(signal);
    encoded.push(questions);
  }
  return encoded;
}

/** The log-likelihood of each of `encoded`, in its place. The tasks share their batches. */
export async function likelihoodsOf(
  engine: LoadedEngine,
  checkpoint: string,
  context: number,
  encoded: EncodedChoice[][][],
  { signal, emit }: CallContext<number>,
): Promise<number[][][]> {
  const planned = groupByLength(encoded.flat(2), context);
  const total = sum(planned, ({ length, choices }) => length * choices.length);
  const found = new Map<EncodedChoice, number>();
  let done = 0;
  for (const { length, choices } of planned) {
    const report = (share: number) => {
      emit((done + share * length * choices.length) / total);
      return pause(signal);
    };
    await report(0);
    const own = await withModel(
      engine,
      checkpoint,
      ({ model, shape }) => logLikelihoods(model, shape, choices, report),
      () => length,
    );
    for (const [choice, likelihood] of own) found.set(choice, likelihood);
    done += length * choices.length;
  }
  return encoded.map((task) => task.map((choices) => choices.map((choice) => found.get(choice) as number)));
}
