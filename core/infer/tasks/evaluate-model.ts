/** `anneal eval`: a checkpoint's loss on text, its scores on tasks, or both. */
import { locateCheckpoint, openCheckpoint } from '../../models/checkpoint.ts';
import type { CallContext } from '../../rpc/protocol.ts';
import { refusal } from '../../system/errors.ts';
import { evaluate, evaluationContext, type Evaluation, type EvaluationRequest } from '../evaluate.ts';
import { withModel, type LoadedEngine } from '../loaded-model.ts';
import { defaultContextNotes } from '../windows.ts';
import { encodeTasks, likelihoodsOf } from './likelihoods.ts';
import { readTasks } from './read.ts';
import { cutContextNotes, scoreOf } from './score.ts';
import type { Task, TaskScore } from './task.ts';

export interface ModelEvaluationRequest extends EvaluationRequest {
  /** Files of multiple-choice questions. */
  tasks?: string[];
  logSamples?: boolean;
}

export interface ScoredQuestion {
  line?: number;
  answer: number;
  /** Of each choice, in nats. */
  log_likelihoods: number[];
}

export type ModelEvaluation = (Evaluation | Pick<Evaluation, 'block_size' | 'notes'>) & {
  /** By name. Absent where none was asked for. */
  tasks?: Record<string, TaskScore>;
  /** Each task's questions in order, if `logSamples` asks for them. */
  samples?: Record<string, ScoredQuestion[]>;
};

export async function evaluateModel(
  engine: LoadedEngine,
  folder: string,
  request: ModelEvaluationRequest,
  { signal, emit }: CallContext<number>,
): Promise<ModelEvaluation> {
  const hasText = request.data.length > 0;
  const lossOnText = (share: number) =>
    withModel(
      engine,
      folder,
      (model) => evaluate(model, request, { signal, emit: (done) => emit(share * done) }),
      (checkpoint) => evaluationContext(checkpoint, request),
    );
  if (!request.tasks?.length) {
    if (hasText) return lossOnText(1);
    const hint = 'Give {setting:data} for a loss, {setting:tasks} for task scores, or both.';
    throw refusal('usage', 'There is nothing to evaluate the model on.', hint);
  }

  const { tasks, notes } = readTasks(request.tasks, request.encoding);
  const checkpoint = openCheckpoint(locateCheckpoint(folder));
  const context = evaluationContext(checkpoint, request);
  const encoded = await encodeTasks(checkpoint.tokenizer, context, tasks, signal);
  const cut = tasks.flatMap(({ name }, at) => cutContextNotes(name, context, encoded[at]));
  if (cut.length > 0 && request.blockSize === undefined) cut.push(...defaultContextNotes(checkpoint.config));

  const textShare = hasText ? 0.5 : 0;
  const text = hasText ? await lossOnText(textShare) : { block_size: context, notes: checkpoint.notes };
  const likelihoods = await likelihoodsOf(engine, folder, context, encoded, {
    signal,
    emit: (done) => emit(textShare + (1 - textShare) * done),
  });
  const byTask = <Value>(valueOf: (task: Task, own: number[][]) => Value) =>
    Object.fromEntries(tasks.map((task, at) => [task.name, valueOf(task, likelihoods[at])]));
  const samplesOf = ({ items }: Task, own: number[][]) =>
    items.map(({ line, answer }, at) => ({ line, answer, log_likelihoods: own[at] }));
  return {
    ...text,
    tasks: byTask(scoreOf),
    ...(request.logSamples && { samples: byTask(samplesOf) }),
    notes: [...new Set([...text.notes, ...notes, ...cut])],
  };
}
