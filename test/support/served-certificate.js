// Prints the certificate that the address in its argument serves on Stowage's port, if the CA on its input signed it.
import { once } from 'node:events';
import { argv, stdin, stdout } from 'node:process';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';

const socket = connect({ host: argv[2], port: 8443, servername: 'stowage.stowage.svc', ca: await text(stdin) });
await once(socket, 'secureConnect');
stdout.write(socket.getPeerX509Certificate().toString());
socket.end();
