/** What electron-builder is given: a small project around the assembled resources, and its configuration. */
import fs from 'node:fs';
import path from 'node:path';
import sharp from 'sharp';
import { root } from '../steps.js';
import { LINUX_EXECUTABLE, packagingFile } from './assemble.js';
import { manifestOf } from './packages.js';

/** As in electron/identity.ts, which Node 20 cannot import. */
export const IDS = { APP_ID: 'dev.anneal.Anneal', DESKTOP_FILE: 'dev.anneal.Anneal.desktop' };
const LINUX_RESOURCES = '/opt/Anneal/resources/anneal';

/** electron-builder leaves out a node_modules at the top of what it copies, so the resources lie one folder down. */
export const resourcesIn = (/** @type {string} */ project) => path.join(project, 'resources', 'anneal');

/**
 * The archive holds one line, since Node, which runs nearly all of Anneal, cannot read an archive.
 * @param {string} project
 */
export async function writeProject(project) {
  const { name, version, description, type, homepage } = manifestOf(root);
  const manifest = {
    ...{ name, productName: 'Anneal', version, description, type, main: 'main.js' },
    author: 'The Anneal developers',
    desktopName: IDS.DESKTOP_FILE,
    // A deb must name one.
    homepage: homepage ?? `file://${LINUX_RESOURCES}/README.md`,
  };
  const usualInstall = path.join(root, 'node_modules/app-builder-lib/templates/linux/after-install.tpl');
  const files = {
    'package.json': JSON.stringify(manifest, null, 2),
    'main.js': "import '../anneal/bin/desktop.js';\n",
    'build/after-install.sh': [usualInstall, packagingFile('after-install.sh')]
      .map((file) => fs.readFileSync(file, 'utf8'))
      .join(''),
    'build/anneal': `#!/bin/sh\nexec ${LINUX_RESOURCES}/bin/anneal "$@"\n`,
  };
  fs.mkdirSync(path.join(project, 'build', 'icons'), { recursive: true });
  for (const [file, content] of Object.entries(files)) fs.writeFileSync(path.join(project, file), content);
  fs.chmodSync(path.join(project, 'build/anneal'), 0o755);

  /** @type {(size: number, file: string, margin?: number) => Promise<unknown>} */
  const icon = (size, file, margin = 0) =>
    sharp(path.join(root, 'resources', 'icon.svg'), { density: (72 * size) / 32 })
      .resize(size - 2 * margin)
      .extend({ top: margin, bottom: margin, left: margin, right: margin, background: '#0000' })
      .toFile(path.join(project, 'build', file));
  for (const size of [16, 32, 48, 64, 128, 256, 512]) await icon(size, `icons/${size}x${size}.png`);
  // In the Dock an icon fills 824 of its 1,024 pixels.
  await icon(1024, 'mac.png', 100);
}

/**
 * @param {string} project
 * @param {string} output
 * @returns {import('electron-builder').Configuration}
 */
export function builderConfig(project, output) {
  const hasCertificate = Boolean(process.env.CSC_LINK || process.env.CSC_NAME);
  return {
    appId: IDS.APP_ID,
    electronVersion: manifestOf(path.join(root, 'node_modules', 'electron')).version,
    directories: { output },
    artifactName: 'Anneal-${version}-${arch}.${ext}',
    publish: null,
    files: ['main.js'],
    extraResources: [{ from: 'resources', to: '.' }],
    // The packages are among the resources, as they were installed: none is built for Electron.
    beforeBuild: () => Promise.resolve(false),
    electronLanguages: ['en', 'en-US'],
    // Playwright drives an app through --inspect, so that fuse stays, and so does NODE_EXTRA_CA_CERTS's.
    electronFuses: { runAsNode: false, onlyLoadAppFromAsar: true, grantFileProtocolExtraPrivileges: false },

    mac: {
      target: 'dmg',
      category: 'public.app-category.developer-tools',
      icon: 'build/mac.png',
      // Apple silicon runs nothing that is unsigned, so a build with no certificate is signed ad hoc.
      ...(!hasCertificate && { identity: '-' }),
      hardenedRuntime: true,
      // Without it, macOS 15 and later do not ask, and refuse.
      extendInfo: { NSLocalNetworkUsageDescription: 'Anneal reaches your GPU servers over ssh.' },
      entitlements: packagingFile('entitlements.plist'),
      entitlementsInherit: packagingFile('entitlements.plist'),
      // These are data to macOS, the addons for servers too.
      signIgnore: ['/Resources/anneal/.*(\\.(png|ttf|woff2|wasm|trie)$|/linux[-_](x64|arm64)/)'],
    },
    dmg: { writeUpdateInfo: false },

    win: { target: 'nsis', icon: 'build/icons/256x256.png' },
    nsis: {
      artifactName: 'Anneal-Setup-${version}-${arch}.${ext}',
      // The uninstaller empties the install's folder, so the user must not be able to choose one of their own.
      oneClick: true,
      perMachine: false,
      packElevateHelper: false,
      deleteAppDataOnUninstall: false,
      differentialPackage: false,
    },

    linux: {
      target: ['AppImage', 'deb'],
      executableName: LINUX_EXECUTABLE,
      // The default for an AppImage's desktop entry is --no-sandbox.
      executableArgs: [],
      syncDesktopName: true,
      category: 'Science;ArtificialIntelligence',
      icon: 'build/icons',
      synopsis: 'Workbench for training small language models',
      maintainer: 'The Anneal developers',
      // The app's folder is copied over the AppImage's own files, so this replaces electron-builder's.
      extraFiles: [{ from: packagingFile('AppRun'), to: 'AppRun' }],
    },
    // Its runtime is static. The default one needs libfuse2, which Ubuntu has not installed since 22.04.
    toolsets: { appimage: '1.0.3' },
    // With no version in its name, a newer one takes its place, and the command on the PATH goes on working.
    appImage: { artifactName: 'Anneal-${arch}.${ext}' },
    deb: {
      artifactName: 'anneal_${version}_${arch}.${ext}',
      packageCategory: 'science',
      afterInstall: 'build/after-install.sh',
      depends: [
        // Electron's. Ubuntu 24.04's own names end in t64, and provide these.
        ...['libgtk-3-0', 'libnotify4', 'libnss3', 'libxss1', 'libxtst6', 'libatspi2.0-0', 'libuuid1'],
        ...['libsecret-1-0', 'libgbm1', 'libasound2t64 | libasound2', 'xdg-utils'],
        // Dawn's.
        ...['libc6 (>= 2.34)', 'libstdc++6 (>= 12)', 'libvulkan1'],
      ],
      recommends: ['mesa-vulkan-drivers | vulkan-icd', 'openssh-client'],
      fpm: [`${path.join(project, 'build', 'anneal')}=/usr/bin/anneal`],
    },
  };
}
