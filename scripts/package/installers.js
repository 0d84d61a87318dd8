/** Has electron-builder put the assembled resources and Electron into this platform's installers. */
import { PackagingError } from './assemble.js';
import { builderConfig, writeProject } from './config.js';

/**
 * @param {string} project
 * @param {string} output
 * @param {{ electronDist?: string, dir?: boolean }} options
 * @returns {Promise<string[]>} the installers
 */
export async function buildInstallers(project, output, { electronDist, dir }) {
  // With links, signing would change the packages' own files, and no AppRun could be replaced.
  delete process.env.USE_HARD_LINKS;
  delete process.env.VITEST;
  const { build } = await import('electron-builder');
  await writeProject(project);
  let isFetchingElectron = false;
  const config = {
    ...builderConfig(project, output),
    electronDist,
    beforePack: () => void (isFetchingElectron = true),
    afterExtract: () => void (isFetchingElectron = false),
  };
  try {
    return await build({ projectDir: project, config, dir, publish: 'never' });
  } catch (error) {
    if (!isFetchingElectron) throw error;
    throw new PackagingError(
      `No installer was built, since the binary of Electron ${config.electronVersion} cannot be had here: ` +
        `${/** @type {Error} */ (error).message.split('\n')[0]}\n` +
        'Set HTTPS_PROXY or ELECTRON_MIRROR, or name its zip with `npm run package -- --electron FILE`.',
    );
  }
}
