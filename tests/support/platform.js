/** Runs `work` while this process says that it is on another system. The system's calls stay those of this one. */
export async function onPlatform(platform, work) {
  const real = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { ...real, value: platform });
  try {
    return await work();
  } finally {
    Object.defineProperty(process, 'platform', real);
  }
}
