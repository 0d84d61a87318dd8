/** Where sampling starts, how much context it takes, and where it stops, on a model whose logits are scripted. */
import { expect, test } from 'vitest';
import { decode } from '../../core/data/tokenizers/tokenizer.ts';
import { promptFor } from '../../core/infer/prompt.ts';
import { generateAll } from '../../core/infer/sample.ts';
import { openCheckpoint } from '../../core/models/checkpoint.ts';
import { chatModel } from '../support/chat-model.js';
import { fixture, thrownBy } from '../support/scratch.js';

const withContext = (checkpoint, blockSize) => ({
  ...checkpoint,
  config: { ...checkpoint.config, blockSize },
});
const plain = openCheckpoint(fixture('gpt2'));
const GREEDY = { maxTokens: 5, temperature: 0, topK: 0, seed: 0 };

/** Its likeliest token is the one after the last that it has read. */
function counting(read = []) {
  const extend = async (tokens) => {
    read.push(tokens);
    return Float32Array.from({ length: 10 }, (_, token) => Number(token === (tokens.at(-1) + 1) % 10));
  };
  return { startSequence: () => ({ extend, dispose() {} }) };
}

test('sampling ends before the first of the stop tokens, though the prompt may hold one', async () => {
  const limits = { context: 20, vocabSize: 10 };
  expect(await generateAll(counting(), { ...limits, stopTokens: [7, 4] }, [4, 1], GREEDY)).toEqual([2, 3]);
  expect(await generateAll(counting(), limits, [4, 1], GREEDY)).toEqual([2, 3, 4, 5, 6]);
});

test('a long prompt is read whole, in parts', async () => {
  const [read, prompt] = [[], Array.from({ length: 2500 }, (_, i) => i % 7)];
  await generateAll(counting(read), { context: 4096, vocabSize: 10 }, prompt, { ...GREEDY, maxTokens: 1 });
  expect([read.map(({ length }) => length), read.flat()]).toEqual([[1024, 1024, 452], prompt]);
});

test.each([
  ['', '<|endoftext|>'],
  ['The', '<|endoftext|>The'],
  ['<|endoftext|>The', '<|endoftext|>The'],
])('the begin token comes first, and once, before %j', (prompt, expected) => {
  const config = JSON.stringify({ bos_token: '<|endoftext|>', add_bos_token: true });
  const begins = openCheckpoint(chatModel({ 'tokenizer_config.json': config }));
  const read = (checkpoint) =>
    decode(plain.tokenizer, promptFor(checkpoint, { prompt, maxTokens: 5 }).tokens);
  expect([read(begins), read(plain)]).toEqual([expected, prompt || '\n']);
});

test('of a long context, only as much is taken as the sample needs', () => {
  const contextFor = (maxTokens) =>
    promptFor(withContext(plain, 131_072), { prompt: 'The', maxTokens }).context;
  expect([400, 5000, 1e6].map(contextFor)).toEqual([2048, 8192, 16_384]);
  expect(promptFor(plain, { prompt: 'x'.repeat(30), maxTokens: 400 })).toMatchObject({
    context: 16,
    notes: ['The prompt has 30 tokens, and the model saw only the last 16.'],
  });
});

test('a chat that outgrows the context loses its oldest turns, and keeps its system message', () => {
  const roles = ['system', 'user', 'assistant', 'user', 'assistant', 'user'];
  const messages = roles.map((role, i) => ({ role, content: `${i}${i}` }));
  const { tokens, notes } = promptFor(openCheckpoint(chatModel()), { prompt: '', messages, maxTokens: 400 });
  expect(decode(plain.tokenizer, tokens).split('<|endoftext|>')).toEqual(['00', '33', '44', '55', '']);
  expect(notes).toEqual([expect.stringContaining('first 2 messages')]);
  expect(thrownBy(() => promptFor(plain, { prompt: '', messages, maxTokens: 1 })).code).toBe(
    'no-chat-template',
  );
});
