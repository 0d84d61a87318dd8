/** Parses the name of a model or a data set on Hugging Face. */
import { refusal } from '../system/errors.ts';

/** Marks a name where a path is expected. */
export const HUB_PREFIX = 'hf:';

export interface HubName {
  /** `owner/model`, or for the oldest models `model` alone. */
  repository: string;
  /** A branch, a tag or a commit. */
  revision: string;
  /** Whether the name says that it is a data set's, as the address of a data set's page does. */
  isDataset: boolean;
}

const PART = String.raw`\w(?:[\w.-]{0,94}\w)?`;
const NAME = new RegExp(String.raw`^(${PART}(?:/${PART})?)(?:@(${PART}(?:/${PART}){0,3}))?$`);

/** Takes `owner/model` or `datasets/owner/name`, with `@revision` or without, or the address of its page. */
export function parseHubName(given: string): HubName {
  const address = given.trim().replace(/^hf:(\/\/)?|^(https?:\/\/)?(huggingface|hf)\.co\//, '');
  const text = address
    .replace(/^datasets\//, '')
    .replace(/\/+$/, '')
    .replace(/(?<=^[^@]+)\/tree\//, '@');
  const match = NAME.exec(text);
  if (match && text.length <= 200 && !/--|\.\./.test(text))
    return {
      repository: match[1],
      revision: match.at(2) ?? 'main',
      isDataset: address.startsWith('datasets/'),
    };
  throw refusal(
    'bad-model-name',
    `"${given}" is not the name of a model or a data set on Hugging Face.`,
    'A name is like openai-community/gpt2. Add @REVISION for another branch, a tag or a commit.',
  );
}

export const hubNameText = ({ repository, revision }: HubName): string =>
  revision === 'main' ? repository : `${repository}@${revision}`;
