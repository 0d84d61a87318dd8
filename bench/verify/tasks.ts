/** `anneal eval --tasks` against lm-evaluation-harness: the scores, and the log-likelihood of every choice. */
import fs from 'node:fs';
import path from 'node:path';
import { max, zip } from 'd3-array';
import type { ModelEvaluation } from '../../core/infer/tasks/evaluate-model.ts';
import { openCheckpoint } from '../../core/models/checkpoint.ts';
import { anneal, scratch } from '../harness.ts';
import { askLmEval } from '../peers.ts';
import { writeTaskCases } from './task-cases.ts';

const SCORES = ['acc', 'acc_stderr', 'acc_norm', 'acc_norm_stderr'] as const;
/** In nats, for a choice. Rounding gives a twentieth of it. */
const TOLERANCE = 2e-3;
/** No tokenizer gets more than this into a token of the example's text. */
const CHARACTERS_PER_TOKEN = 5;

async function compare(model: string) {
  const { config, tokenizer } = openCheckpoint(model);
  const files = writeTaskCases(fs.mkdtempSync(path.join(scratch, 'tasks-')), {
    longest: CHARACTERS_PER_TOKEN * config.blockSize,
    plain: 200,
    fits: (choice) => tokenizer.encode(`   ${choice}`).length < config.blockSize,
  });
  const flags = ['--tasks', ...files, '--block-size', config.blockSize, '--log-samples'];
  const [ours, theirs] = await Promise.all([
    anneal<Required<ModelEvaluation>>('eval', model, ...flags),
    askLmEval(model, files),
  ]);
  console.log(`${model} against lm-evaluation-harness ${theirs.version}:`);
  for (const note of ours.notes) console.log(note);

  return Object.entries(theirs.tasks).map(([task, expected]) => {
    const score = ours.tasks[task];
    const found = ours.samples[task].flatMap(({ log_likelihoods }) => log_likelihoods);
    const wanted = expected.log_likelihoods.flat();
    const difference = max(zip(found, wanted), ([a, b]) => Math.abs(a - b)) as number;
    const hasSameScores = SCORES.every((key) => Math.abs((score[key] ?? NaN) - expected[key]) < 1e-12);
    return {
      task,
      questions: score.items,
      choices: found.length,
      acc: `${score.acc.toFixed(4)} | ${expected.acc.toFixed(4)}`,
      acc_norm: `${score.acc_norm.toFixed(4)} | ${expected.acc_norm.toFixed(4)}`,
      'largest difference (nats)': difference.toExponential(1),
      passes: hasSameScores && found.length === wanted.length && difference < TOLERANCE,
    };
  });
}

export async function verifyTasks(folders: string[]): Promise<boolean> {
  let passes = true;
  for (const given of folders) {
    const rows = await compare(path.resolve(process.env.INIT_CWD ?? '', given));
    console.table(rows);
    passes &&= rows.length > 0 && rows.every((row) => row.passes);
  }
  return passes;
}
