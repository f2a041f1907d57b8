// The least that any tool must do: server-side apply over bare HTTP/2, 32 requests in flight.
// Arguments: a JSON file with the server's details, a namespace, and a JSON file of ConfigMaps.
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';

const [detailsFile, namespace, objectsFile] = process.argv.slice(2);
const { server, token, ca } = JSON.parse(readFileSync(detailsFile, 'utf8'));
const objects = JSON.parse(readFileSync(objectsFile, 'utf8'));
const session = connect(server, { ca });

function apply(object) {
  return new Promise((resolve, reject) => {
    const stream = session.request({
      ':method': 'PATCH',
      ':path': `/api/v1/namespaces/${namespace}/configmaps/${object.metadata.name}?fieldManager=floor`,
      authorization: `Bearer ${token}`,
      'content-type': 'application/apply-patch+yaml',
    });
    stream.on('response', (headers) => headers[':status'] < 300 || reject(new Error(`status ${headers[':status']}`)));
    stream.on('end', resolve).on('error', reject).resume().end(JSON.stringify(object));
  });
}

await Promise.all(
  Array.from({ length: 32 }, async () => {
    while (objects.length > 0) await apply(objects.pop());
  }),
);
session.close();
