/** Chromium's software adapter, SwiftShader, which WebGPU reaches through the system's Vulkan loader. */
import fs from 'node:fs';

const DRIVERS = ['/usr/lib/chromium', '/opt/google/chrome'].map(
  (folder) => `${folder}/vk_swiftshader_icd.json`,
);

/** `ANNEAL_TEST_VULKAN_DRIVER` names another driver's manifest. */
const driver = process.env.ANNEAL_TEST_VULKAN_DRIVER ?? DRIVERS.find((file) => fs.existsSync(file));

export const hasVulkanLoader = () =>
  fs.existsSync('/usr/lib') &&
  ['.', ...fs.readdirSync('/usr/lib')].some(
    (name) => fs.existsSync(`/usr/lib/${name}/libvulkan.so.1`) && name !== 'chromium',
  );

export const SOFTWARE_ADAPTER = {
  isThere: driver !== undefined && hasVulkanLoader(),
  /** A process with these variables finds that adapter and no other. */
  environment: { VK_ICD_FILENAMES: driver ?? '' },
};
