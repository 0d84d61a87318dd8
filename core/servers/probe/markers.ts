/** The names by which every copy of Anneal recognises its traces on a server. Older copies rely on them too. */

/** A tmux session whose name starts with this is one of Anneal's. */
export const SESSION_PREFIX = 'anneal-';

/**
 * A word of bash. Followed by a card's UUID, it names the folder whose exclusive `flock` reserves that card.
 * It is a folder because every user can open one that another has made, and systemd's cleaning of /tmp spares it
 * while it is locked. A probe holds a shared lock for an instant, so takers must be patient.
 */
export const RESERVATION_PREFIX = '"${ANNEAL_LOCK_DIR:-/tmp}/anneal-gpu-"';
