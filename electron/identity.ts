/** The names by which the systems know the app. The installers give it the same. */

/** Windows shows notifications, and joins the window to its pinned icon, only under the id of the installer's shortcut. */
export const APP_ID = 'dev.anneal.Anneal';
/** On Linux, the dock's progress bar and Wayland's icon belong to this file. */
export const DESKTOP_FILE = `${APP_ID}.desktop`;
