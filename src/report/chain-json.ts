import { identityOf } from '../model/object.ts';
import type { Link } from '../prove/describe-waits.ts';

export function chainJson(links: readonly Link[]): object[] {
  return links.map(({ object, event, text, because, imposedBy, origin }) => {
    return { object: object && identityOf(object), event, text, because, imposedBy, ...origin };
  });
}
