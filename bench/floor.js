// The least that any tool must do: one server-side apply, or one delete, for each object over bare HTTP/2, 32 at once.
// Arguments: a JSON file with the server's details, a namespace, a JSON file of namespaced objects, and the method.
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';

const [detailsFile, namespace, objectsFile, method = 'PATCH'] = process.argv.slice(2);
const { server, token, ca } = JSON.parse(readFileSync(detailsFile, 'utf8'));
const objects = JSON.parse(readFileSync(objectsFile, 'utf8'));
const session = connect(server, { ca });

function pathOf({ apiVersion, kind, metadata }) {
  const plural = `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/namespaces/${namespace}/${plural}/${metadata.name}`;
}

function send(object) {
  return new Promise((resolve, reject) => {
    const head = {
      ':method': method,
      ':path': `${pathOf(object)}?fieldManager=floor`,
      authorization: `Bearer ${token}`,
      'content-type': 'application/apply-patch+yaml',
    };
    const stream = session.request(head, { endStream: method === 'DELETE' });
    stream.on('response', (headers) => headers[':status'] < 300 || reject(new Error(`status ${headers[':status']}`)));
    stream.on('end', resolve).on('error', reject).resume();
    if (method === 'PATCH') stream.end(JSON.stringify(object));
  });
}

await Promise.all(
  Array.from({ length: 32 }, async () => {
    while (objects.length > 0) await send(objects.pop());
  }),
);
session.close();
