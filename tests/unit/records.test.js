/** Records that an earlier Anneal stored. */
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { readRecord } from '../../core/formats/json-file.ts';
import { settingsSchema } from '../../core/train/settings/schema.ts';
import { SETTING_NAMES, withDefaults } from '../../core/train/settings/settings.ts';
import { scratch } from '../support/scratch.js';

const FORMAT = {
  version: 3,
  schema: z.object({ names: z.array(z.string()), seconds: z.number() }),
  migrations: {
    1: ({ name, ...rest }) => ({ ...rest, names: name.split(',') }),
    2: ({ ms, ...rest }) => ({ ...rest, seconds: ms / 1000 }),
  },
};

function stored(record) {
  const file = path.join(scratch(), 'record.json');
  fs.writeFileSync(file, JSON.stringify(record));
  return file;
}

test.each([
  { version: 1, name: 'a,b', ms: 1500 },
  { version: 2, names: ['a', 'b'], ms: 1500 },
  { version: 3, names: ['a', 'b'], seconds: 1.5 },
])('version $version is read through the migrations after it, and its file stays', (record) => {
  const file = stored(record);
  expect(readRecord(file, FORMAT)).toEqual({ names: ['a', 'b'], seconds: 1.5 });
  expect(JSON.parse(fs.readFileSync(file, 'utf8'))).toEqual(record);
});

test.each([
  [{ version: 3, names: [1], seconds: 1 }, /damaged: "names.0" must be text\.$/],
  [{ version: 3, names: [] }, /damaged: "seconds" is missing\.$/],
  [{ version: 4 }, /newer Anneal/],
  [{ version: 0 }, /damaged: no Anneal has written/],
  [{ version: 1, ms: 1 }, /damaged: it does not hold what format version 1/],
])('%j is refused with its reason', (record, reason) => {
  expect(() => readRecord(stored(record), FORMAT)).toThrow(reason);
});

test('stored settings keep what they have, and get the default of what they lack', () => {
  const whole = withDefaults({ steps: 7, nLayer: 2, minLr: 1e-5, saveInterval: 3, precision: 'bf16' });
  fc.assert(
    fc.property(fc.subarray(SETTING_NAMES), (names) => {
      const kept = Object.fromEntries(names.map((name) => [name, whole[name]]));
      expect(settingsSchema.parse(kept)).toEqual({ ...withDefaults({}), ...kept });
    }),
  );
});

test('a stored setting of the wrong type is still refused', () => {
  expect(settingsSchema.safeParse({ steps: 'many' }).success).toBe(false);
});
