/** What a vendor's tool tells of a card, before any threshold is applied. */
import type { Fault } from './sections.ts';
import type { GpuView, Vendor } from './status.ts';

export interface Reading {
  utilizationPercent: number | null;
  memoryMib: number | null;
}

export interface CardProcess {
  pid: number;
  memoryMib: number | null;
  command: string | null;
  peakSmPercent: number | null;
  /** It draws, as a desktop does. */
  graphics: boolean;
}

export interface Card {
  index: number;
  vendor: Vendor;
  name: string | null;
  uuid: string | null;
  totalMib: number | null;
  /** Given only where it is not the total less what is used. */
  freeMib?: number | null;
  /** In order of time. */
  readings: Reading[];
  /** Null where the list could not be had. */
  processes: CardProcess[] | null;
  /** Why its readings cannot be trusted, as a sentence. */
  unreadable?: string;
  lost?: boolean;
  computeMode?: string;
  slices?: NonNullable<GpuView['slices']>;
}

/** There is a fault when the cards that are listed may not be all. */
export interface Inventory {
  cards: Card[];
  fault: Fault | null;
}

/** The most that a card's driver holds with no process on it. An idle MI300X shows 283 MiB. */
export const IDLE_MEMORY_MIB: Record<Vendor, number> = { nvidia: 64, amd: 320 };

export function peak(values: (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length ? Math.max(...known) : null;
}
