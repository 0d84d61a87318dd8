/** The XLA engine on a PJRT plugin. */
import type { Engine } from '../../interface/engine.ts';
import type { DeviceInfo, LoadOptions } from '../../interface/entry.ts';
import type { Method } from '../../interface/method.ts';
import { xlaEngine } from '../engine.ts';
import type { Runner } from '../program.ts';
import { NO_PREALLOCATION, Device } from './device.ts';
import { planMemory } from './memory.ts';
import { openClient, openPlugin } from './plugin.ts';
import { loadPrograms } from './runner.ts';

/** `card` is the name of the GPU that this process is shown; null for the CPU. */
export function probePlugin(plugin: string, card: string | null): DeviceInfo {
  const client = openClient(plugin, card, NO_PREALLOCATION);
  const { major, minor } = openPlugin(plugin).version;
  const capability =
    client.platform === 'cuda' ? Number.parseFloat(client.attributes.compute_capability) : NaN;
  client.close();
  return {
    detail: `XLA through PJRT ${major}.${minor}`,
    capability: Number.isFinite(capability) ? capability : null,
  };
}

export function pjrtEngine(
  plugin: string,
  card: string | null,
  method: Method,
  options: LoadOptions,
): Engine {
  const device = new Device(plugin, card, method, options);
  const runner: Runner = {
    runsAhead: true,
    load: (programs) => loadPrograms(device, programs),
    liveTensors: () => device.client.liveBuffers,
  };
  const measure = async (text: string) => (await device.compile(text)).workingBytes;

  return {
    ...xlaEngine(runner, method),

    async reserve(spec, budget) {
      // Where the driver does not tell what is free, the plugin tells at least how large the card is.
      const freeBytes = budget.freeBytes ?? device.client.memoryLimit();
      const { hasRoomForCopy, ...reservation } = await planMemory(
        spec,
        method,
        { ...budget, freeBytes },
        measure,
      );
      device.hasRoomForCopy = hasRoomForCopy;
      device.reserve(reservation.bytes);
      return reservation;
    },
  };
}
