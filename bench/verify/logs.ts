/** Has the real tools write long logs, and compares each step, value and time with what their own readers give. */
import path from 'node:path';
import { appPath } from '../../core/system/paths.ts';
import { compareWithRecorded } from '../../tests/support/log-readers.ts';
import { run, scratch } from '../harness.ts';
import { tensorflowLogsPython, torchLogsPython } from '../peers.ts';

const STEPS = 10_000;

export async function verifyLogs(): Promise<boolean> {
  const folder = path.join(scratch, 'logs');
  const files = [];
  for (const [tool, python] of Object.entries({ tensorflow: tensorflowLogsPython, torch: torchLogsPython })) {
    const words = [appPath('tests', 'fixtures', 'record_logs.py'), tool, folder, String(STEPS)];
    await run(await python(), words, { maxBuffer: 1 << 28 });
    files.push(...compareWithRecorded(folder, tool));
  }
  const differing = files.filter(({ differences }) => differences.length > 0);
  const points = files.reduce((sum, file) => sum + file.points, 0);
  console.log(
    `${differing.length} of ${files.length} logs, with ${points} points, differ from their tools' readings.`,
  );
  for (const { file, differences } of differing) console.log(file, differences.slice(0, 5));
  return differing.length === 0 && points > 10 * STEPS;
}
