/** Parses the name of a model on Hugging Face. */
import { refusal } from '../system/errors.ts';

/** Marks a name where a path is expected. */
export const HUB_PREFIX = 'hf:';

export interface HubName {
  /** `owner/model`, or for the oldest models `model` alone. */
  repository: string;
  /** A branch, a tag or a commit. */
  revision: string;
}

const PART = String.raw`\w(?:[\w.-]{0,94}\w)?`;
const NAME = new RegExp(String.raw`^(${PART}(?:/${PART})?)(?:@(${PART}(?:/${PART}){0,3}))?$`);

/** Takes `owner/model`, with `@revision` or without, or the address of the model's page. */
export function parseHubName(given: string): HubName {
  const text = given
    .trim()
    .replace(/^hf:|^(https?:\/\/)?(huggingface|hf)\.co\//, '')
    .replace(/\/+$/, '')
    .replace(/(?<=^[^@]+)\/tree\//, '@');
  const match = NAME.exec(text);
  if (match && text.length <= 200 && !/--|\.\./.test(text))
    return { repository: match[1], revision: match.at(2) ?? 'main' };
  throw refusal(
    'bad-model-name',
    `"${given}" is not the name of a model on Hugging Face.`,
    'A name is like openai-community/gpt2. Add @REVISION for another branch, a tag or a commit.',
  );
}

export const hubNameText = ({ repository, revision }: HubName): string =>
  revision === 'main' ? repository : `${repository}@${revision}`;
