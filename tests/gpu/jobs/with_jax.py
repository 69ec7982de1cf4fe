import jax
import jax.numpy as jnp


@jax.jit
def layer(x):
    return jnp.tanh(x) * 2 + 1


x = jnp.zeros(1024)
for _ in range(9):
    y = layer(x).block_until_ready()
print(jax.default_backend(), float(y[0]))
