/** Fetching from a stand-in for Hugging Face that fails now and then, and finding the user's token. */
import path from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { readTokenizer } from '../../core/data/tokenizers/tokenizer-file.ts';
import { fetchModel, fetchTokenizer } from '../../core/hub/fetch.ts';
import { accessToken } from '../../core/hub/token.ts';
import { retryDelay } from '../../core/system/retry.ts';
import { filesOf, localHub } from '../support/hub.js';
import { fixture, scratch } from '../support/scratch.js';

const { waits } = vi.hoisted(() => ({ waits: [] }));
vi.mock('node:timers/promises', () => ({ setTimeout: async (ms) => void waits.push(ms / 1000) }));
afterEach(() => vi.unstubAllEnvs());

const MODEL = filesOf(fixture('gpt2'));

async function fetchWith(faults) {
  const hub = await localHub({ 'lab/smith': MODEL });
  Object.assign(hub.faults, faults);
  for (const pair of Object.entries({ ...hub.environment, ANNEAL_HOME: scratch() })) vi.stubEnv(...pair);
  waits.length = 0;
  const told = [];
  const { folder } = await fetchModel('lab/smith', (text) => told.push(text), new AbortController().signal);
  return { folder, told };
}

test('every request of a fetch is repeated, after the wait that the server asks for', async () => {
  const { folder, told } = await fetchWith({
    HEAD: [[503], [408], null, [429, { ratelimit: '"resolvers";r=0;t=54' }]],
    GET: [[408], [502, { 'retry-after': 6 }]],
    store: [[500], [500], [504], [429], [503]],
  });
  expect(filesOf(folder)).toEqual(MODEL);
  expect(waits).toEqual([1, 2, 0.5, 55, 1, 7, 1, 2, 4, 8, 8]);
  expect(told).toContain('Trying again in 55 s, as the server answered 429');
});

test.each([
  ['a sixth failure', { HEAD: Array(6).fill([503]) }, /answered 503/, 5],
  ['a wait of hours', { store: [[429, { 'retry-after': 7200 }]] }, /asks for a wait of 2 h/, 0],
  ['a status that will not pass', { GET: [[400]] }, /answered 400/, 0],
])('a fetch gives up at %s', async (_, faults, words, waited) => {
  await expect(fetchWith(faults)).rejects.toThrow(words);
  expect(waits).toHaveLength(waited);
});

test('a tokenizer is fetched with its template and stop tokens, from a model of any kind, without its weights', async () => {
  const beside = {
    'config.json': '{"model_type": "mamba"}',
    'chat_template.jinja': '{{ messages }}',
    'generation_config.json': '{"eos_token_id": [0, 5]}',
  };
  const hub = await localHub({ 'lab/other': { ...MODEL, ...beside }, 'lab/bare': beside });
  for (const pair of Object.entries({ ...hub.environment, ANNEAL_HOME: scratch() })) vi.stubEnv(...pair);
  const fetch = (name) => fetchTokenizer(name, () => {}, new AbortController().signal);
  const { folder } = await fetch('hf:lab/other');
  expect(readTokenizer(folder).roles).toMatchObject({ stopTokens: [0, 5], chatTemplate: '{{ messages }}' });
  expect(hub.asked.filter((request) => request.includes('safetensors'))).toEqual([]);
  await expect(fetch('lab/bare')).rejects.toThrow(/^lab\/bare has no tokenizer.json/);
});

test('Retry-After may be a date, and a limit with requests left asks for no wait', () => {
  const delay = (headers) => retryDelay({ response: { status: 429, headers: new Headers(headers) } }, 1);
  expect(delay({ 'retry-after': new Date(Date.now() + 300_000).toUTCString() })).toBeCloseTo(300, -1);
  expect([delay({ ratelimit: '"api";r=20;t=200' }), delay({ 'retry-after': 'soon 3' })]).toEqual([1, 1]);
});

test("the token is found in the order of Hugging Face's tools", () => {
  const HOME = scratch({
    '.cache/huggingface/token': 'default\n',
    'xdg/huggingface/token': 'xdg',
    'hf/token': 'home',
    named: 'named\r\n',
  });
  vi.stubEnv('HOME', HOME);
  const environment = { HOME, HF_TOKEN: ' ' };
  const found = Object.entries({
    HF_HOME: '',
    XDG_CACHE_HOME: path.join(HOME, 'xdg'),
    HF_TOKEN_PATH: '$HOME/named',
    HUGGING_FACE_HUB_TOKEN: 'older',
    HF_TOKEN: 'newer',
    HF_HUB_DISABLE_IMPLICIT_TOKEN: '1',
  }).map(([name, value]) => accessToken(Object.assign(environment, { [name]: value })));
  expect(found).toEqual(['default', 'xdg', 'named', 'older', 'newer', undefined]);
  expect(accessToken({ HF_HOME: '~/hf', XDG_CACHE_HOME: path.join(HOME, 'xdg') })).toBe('home');
});
