/** The playground's chats, one for each of the models that were last chatted with. */
import type { Message } from '../../../core/data/tokenizers/chat.ts';
import { stored } from './stored.svelte.ts';

export interface Chat {
  checkpoint: string;
  system: string;
  turns: Message[];
}

const MAX_CHATS = 20;
/** The most recently begun last. */
const kept = stored('playground.chats', { chats: [] as Chat[] });

export const chatWith = (checkpoint: string): Chat =>
  kept.chats.find((chat) => chat.checkpoint === checkpoint) ?? { checkpoint, system: '', turns: [] };

/** The model's chat, to be changed. */
export function keptChatWith(checkpoint: string): Chat {
  if (!kept.chats.some((chat) => chat.checkpoint === checkpoint))
    kept.chats = [...kept.chats, chatWith(checkpoint)].slice(-MAX_CHATS);
  return chatWith(checkpoint);
}
