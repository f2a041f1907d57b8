import { ignoredResizeText, resizedTemplates } from '../../cliques/model/ignored-edits.ts';
import { isCliqueSet } from '../../cliques/model/labels.ts';
import { nameOf } from '../../model/object.ts';
import type { Desired } from '../../revision/revision.ts';
import type { LiveObjects } from '../clients/live-objects.ts';
import type { Warning } from './prepared-run.ts';

/** Warns of the changes that the API server accepts and that nothing then acts on. */
export function ignoredEditWarnings({ entries }: Desired, found: LiveObjects): Warning[] {
  return entries.flatMap(({ object }) => {
    const live = isCliqueSet(object) ? found.get(object.key) : undefined;
    return (live ? resizedTemplates(live, object.body) : []).map((subject) => ({
      message: `${nameOf(object)}: ${ignoredResizeText(object.body, subject)}.`,
    }));
  });
}
