/** Uploads and downloads of whole models. They go in parts, since the driver keeps a copy of all that is on its way. */
import type { Allocation } from './allocation.ts';
import type { Place } from './compiler/graph.ts';
import type { Device } from './device.ts';

const PART_ELEMENTS = 2 ** 24;

/** A tensor's place on the device, and its array on the host. */
export type Transfer = [place: Place, values: Float32Array];

export function inParts(transfers: Transfer[], most = PART_ELEMENTS): Transfer[][] {
  const parts: Transfer[][] = [];
  let room = 0;
  for (const [place, values] of transfers)
    for (let at = 0; at < place.size;) {
      if (room === 0) {
        parts.push([]);
        room = most;
      }
      const size = Math.min(room, place.size - at);
      parts[parts.length - 1].push([
        { ...place, offset: place.offset + at, size },
        values.subarray(at, at + size),
      ]);
      room -= size;
      at += size;
    }
  return parts;
}

export async function upload(device: Device, allocation: Allocation, transfers: Transfer[]): Promise<void> {
  for (const part of inParts(transfers))
    await device.checked(() => {
      for (const [place, values] of part) allocation.write(place, values);
      return device.finish();
    });
}

export async function download(
  device: Device,
  allocation: Allocation,
  places: Place[],
): Promise<Float32Array[]> {
  const transfers = places.map((place): Transfer => [place, new Float32Array(place.size)]);
  for (const part of inParts(transfers)) {
    const read = await device.checked(() =>
      device.submit({ read: part.map(([place]) => allocation.rangeOf(place)) }),
    );
    part.forEach(([, values], index) => values.set(read[index]));
  }
  return transfers.map(([, values]) => values);
}
