import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hubNameText, parseHubName } from '../../core/hub/names.ts';
import { AnnealError } from '../../core/system/errors.ts';

test.each([
  ['gpt2', 'gpt2'],
  [' hf:openai-community/gpt2@main ', 'openai-community/gpt2'],
  ['https://huggingface.co/lab/model.v2/', 'lab/model.v2'],
  ['huggingface.co/lab/model/tree/v1', 'lab/model@v1'],
  ['https://huggingface.co/datasets/lab/tales/tree/v1', 'lab/tales@v1'],
  ['hf://datasets/lab/tales', 'lab/tales'],
  ['lab/model@refs/pr/3', 'lab/model@refs/pr/3'],
])('%s names %s', (given, name) => {
  expect(hubNameText(parseHubName(given))).toBe(name);
});

test("a name is refused in words, or survives as a folder's and stays inside an address", () => {
  const anyText = fc.string({ unit: fc.constantFrom(...'aab1_.-//@?#% \\', '..', 'hf:') });
  fc.assert(
    fc.property(anyText, (given) => {
      let name;
      try {
        name = hubNameText(parseHubName(given));
      } catch (error) {
        return void expect(error).toBeInstanceOf(AnnealError);
      }
      expect(name.replaceAll('/', '--').replaceAll('--', '/')).toBe(name);
      expect(new URL(`http://127.0.0.1/${name}`).pathname).toBe(`/${name}`);
    }),
    { numRuns: 3000 },
  );
});
