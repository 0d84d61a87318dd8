/** The hparams.yaml that Lightning's loggers write beside their logs. */
import { isObject } from '../../formats/python-json.ts';
import { parsePythonYaml } from '../../formats/python-yaml.ts';
import type { LogReader } from './reader.ts';
import { addSetting } from './values.ts';
import { MAX_SETTINGS_FILE_BYTES, readWholeFile } from './whole-file.ts';

export const hparamsReader: LogReader = {
  format: 'settings',
  isRewritten: true,
  read({ file }, sink) {
    const { text, offset } = readWholeFile(
      file,
      MAX_SETTINGS_FILE_BYTES,
      'Keep data out of the hyperparameters.',
    );
    const { value, faultLine } = parsePythonYaml(text);
    if (isObject(value)) addSetting(sink, '', value);
    if (faultLine !== null || (value != null && !isObject(value)))
      sink.fault('some hyperparameters cannot be read', `line ${faultLine ?? 1}`);
    return { offset };
  },
};
