"""A grpcio server at its fastest: it answers with the bytes that it got."""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc  # type: ignore[import-untyped]

server = grpc.server(ThreadPoolExecutor(4))
methods = {"Get": grpc.unary_unary_rpc_method_handler(lambda message, _: message)}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Stock", methods)])
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
server.start()
server.wait_for_termination()
