"""What Mandelbrot frames should hold."""
