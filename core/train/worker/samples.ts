/** Writes a little text with the model as it is, always from the same start and with the same seed. */
import type { Corpus } from '../../data/corpus.ts';
import { decode } from '../../data/tokenizers/tokenizer.ts';
import type { Model } from '../../engines/interface/model.ts';
import { generateAll } from '../../infer/sample.ts';
import type { PreparedRun } from './prepare.ts';

const SAMPLE_TOKENS = 300;
/** Samples are skipped where they would take more than this share of the time. */
const SAMPLING_SHARE = 0.05;

/** The first chat of the validation text up to its first reply, or nothing where that text starts with no chat. */
function firstQuestion({ val }: Corpus, context: number): number[] {
  const reply = val.nextCounted(0) ?? 0;
  return [...val.read(Math.max(0, reply - context), Math.min(reply, context))];
}

function startOfText({ tokenizer, train }: Corpus): number[] {
  const { beginToken } = tokenizer.roles;
  const lineEnd = tokenizer.unknownIn('\n').length ? [] : tokenizer.encode('\n');
  return beginToken === null ? [...(lineEnd.length > 0 ? lineEnd : train.read(0, 1))] : [beginToken];
}

export function sampler(
  model: Model,
  { corpus, task }: PreparedRun,
): (force: boolean) => Promise<string | undefined> {
  const { tokenizer } = corpus;
  const { blockSize: context, seed } = task.settings;
  const question = firstQuestion(corpus, context);
  const prompt = question.length > 0 ? question : startOfText(corpus);
  const options = { maxTokens: SAMPLE_TOKENS, temperature: 0.8, topK: 40, seed };
  // Plain text goes on past the end of a document, since the first may end at once.
  const stopTokens = question.length > 0 ? tokenizer.roles.stopTokens : [];
  const limits = { context, vocabSize: tokenizer.vocabSize, stopTokens };
  let allowedAt = 0;
  return async (force) => {
    const began = performance.now();
    if (!force && began < allowedAt) return undefined;
    // Without the question: samples are downloaded, and text that lies on a server must stay there.
    const text = decode(tokenizer, await generateAll(model, limits, prompt, options));
    allowedAt = began + (performance.now() - began) / SAMPLING_SHARE;
    return text;
  };
}
